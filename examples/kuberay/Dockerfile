# In a clone of jigwork: docker build -f examples/kuberay/Dockerfile -t jigwork .
# Add your own environment's package, and the tools that its reward calls.
FROM python:3.12
COPY pyproject.toml README.md /src/
COPY src /src/src
# KubeRay's health checks need Ray's default extra.
RUN pip install --no-cache-dir "/src[ray]" "ray[default]" "jax[cuda12]" \
    && useradd --create-home --uid 1000 ray
USER 1000
WORKDIR /home/ray
