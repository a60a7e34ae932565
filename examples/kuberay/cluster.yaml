# A Ray cluster for jigwork; see docs/cluster.md. Replace the image with your own, built from the Dockerfile
# beside this file, and the spot label and taint with those of your provider.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: jigwork-runs
spec:
  # A block device: the cache of rewards is SQLite, which a network file system would damage.
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 50Gi}
---
# Without this file in its home, Ray asks the cloud's metadata addresses where it runs.
apiVersion: v1
kind: ConfigMap
metadata:
  name: jigwork-ray-home
data:
  ray_bootstrap_config.yaml: "{}"
---
# The token admits callers but encrypts nothing, so only the cluster's own pods may connect.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: jigwork
spec:
  podSelector:
    matchLabels: {ray.io/cluster: jigwork}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {ray.io/cluster: jigwork}
---
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: jigwork
spec:
  rayVersion: "2.61.0"
  authOptions: {mode: token}
  headGroupSpec:
    # Its CPUs are left to the driver, which keeps the run folder and the cache.
    rayStartParams: {num-cpus: "0", disable-usage-stats: "true"}
    template:
      spec:
        securityContext: {fsGroup: 1000}
        containers:
          - name: ray
            image: &image jigwork:latest
            imagePullPolicy: IfNotPresent
            env: &silence
              - {name: RAY_USAGE_STATS_ENABLED, value: "0"}
              # Ray reports once that its reports are off. That stays in the pod.
              - {name: RAY_USAGE_STATS_REPORT_URL, value: "http://127.0.0.1:9/"}
            resources:
              requests: &head {cpu: "4", memory: 16Gi}
              limits: *head
            volumeMounts:
              - {name: runs, mountPath: /runs}
              - &home-mount
                name: ray-home
                mountPath: /home/ray/ray_bootstrap_config.yaml
                subPath: ray_bootstrap_config.yaml
        volumes:
          - name: runs
            persistentVolumeClaim: {claimName: jigwork-runs}
          - &home
            name: ray-home
            configMap: {name: jigwork-ray-home}
  workerGroupSpecs:
    - groupName: gpu
      replicas: 1
      minReplicas: 1
      maxReplicas: 1
      rayStartParams: {}
      template:
        spec:
          containers:
            - name: ray
              image: *image
              imagePullPolicy: IfNotPresent
              env: *silence
              resources:
                requests: &gpu {cpu: "8", memory: 32Gi, nvidia.com/gpu: "1"}
                limits: *gpu
              volumeMounts: [*home-mount]
          volumes: [*home]
          tolerations:
            - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
    - groupName: spot
      replicas: 16
      minReplicas: 0
      maxReplicas: 16
      rayStartParams: {}
      template:
        spec:
          nodeSelector: {capacity: spot}
          tolerations:
            - {key: capacity, operator: Equal, value: spot, effect: NoSchedule}
          containers:
            - name: ray
              image: *image
              imagePullPolicy: IfNotPresent
              env: *silence
              resources:
                requests: &spot {cpu: "16", memory: 32Gi}
                limits: *spot
              volumeMounts: [*home-mount]
          volumes: [*home]
