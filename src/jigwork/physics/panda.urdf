<?xml version="1.0" encoding="UTF-8"?>
<!--
  The Franka Emika Panda with its hand. Lengths, limits and inertias are those that Franka publishes; the
  inertias of links 1 to 7 go back to Gaz et al. (2019). The collision shapes are an outline in primitives.
-->
<robot name="panda">
  <link name="panda_link0">
    <inertial>
      <mass value="0.629769"/><origin xyz="-0.041018 -0.00014 0.049974"/>
      <inertia ixx="0.00315" iyy="0.00388" izz="0.004285" ixy="8.2904e-7" ixz="0.00015" iyz="8.2299e-6"/>
    </inertial>
    <collision><origin xyz="0 0 0.03"/><geometry><cylinder radius="0.071" length="0.06"/></geometry></collision>
    <collision><origin xyz="0 0 0.068"/><geometry><sphere radius="0.066"/></geometry></collision>
    <collision><origin xyz="0 0 0.095"/><geometry><cylinder radius="0.056" length="0.09"/></geometry></collision>
    <collision><origin xyz="-0.077 0 0.032"/><geometry><box size="0.154 0.124 0.064"/></geometry></collision>
    <collision><origin xyz="-0.068 0 0.068" rpy="0 -0.35 0"/><geometry><box size="0.124 0.096 0.05"/></geometry></collision>
    <collision><origin xyz="-0.045 0 0.008"/><geometry><box size="0.11 0.188 0.016"/></geometry></collision>
  </link>

  <joint name="panda_joint1" type="revolute">
    <parent link="panda_link0"/><child link="panda_link1"/><origin xyz="0 0 0.333"/>
    <axis xyz="0 0 1"/><limit lower="-2.8973" upper="2.8973" effort="87" velocity="2.175"/><dynamics damping="0.003"/>
  </joint>
  <link name="panda_link1">
    <inertial>
      <mass value="4.970684"/><origin xyz="0.003875 0.002081 -0.04762"/>
      <inertia ixx="0.70337" iyy="0.70661" izz="0.009117" ixy="-0.000139" ixz="0.006772" iyz="0.019169"/>
    </inertial>
    <collision><origin xyz="0 0 -0.1635"/><geometry><cylinder radius="0.054" length="0.057"/></geometry></collision>
    <collision><origin xyz="0 0 -0.135"/><geometry><sphere radius="0.055"/></geometry></collision>
    <collision><origin xyz="0 -0.037 -0.0675" rpy="0.5014 0 0"/><geometry><cylinder radius="0.051" length="0.154"/></geometry></collision>
    <collision><origin xyz="0 -0.0375 0" rpy="1.5708 0 0"/><geometry><cylinder radius="0.054" length="0.073"/></geometry></collision>
    <collision><origin xyz="0 -0.074 0"/><geometry><sphere radius="0.055"/></geometry></collision>
  </link>

  <joint name="panda_joint2" type="revolute">
    <parent link="panda_link1"/><child link="panda_link2"/><origin xyz="0 0 0" rpy="-1.5707963267948966 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-1.7628" upper="1.7628" effort="87" velocity="2.175"/><dynamics damping="0.003"/>
  </joint>
  <link name="panda_link2">
    <inertial>
      <mass value="0.646926"/><origin xyz="-0.003141 -0.02872 0.003495"/>
      <inertia ixx="0.007962" iyy="0.02811" izz="0.025995" ixy="-0.003925" ixz="0.010254" iyz="0.000704"/>
    </inertial>
    <collision><origin xyz="0 0 0.0375"/><geometry><cylinder radius="0.054" length="0.073"/></geometry></collision>
    <collision><origin xyz="0 0 0.074"/><geometry><sphere radius="0.055"/></geometry></collision>
    <collision><origin xyz="0 -0.0675 0.037" rpy="-1.0694 0 0"/><geometry><cylinder radius="0.051" length="0.154"/></geometry></collision>
    <collision><origin xyz="0 -0.135 0"/><geometry><sphere radius="0.055"/></geometry></collision>
    <collision><origin xyz="0 -0.1645 0" rpy="-1.5708 0 0"/><geometry><cylinder radius="0.054" length="0.059"/></geometry></collision>
  </link>

  <joint name="panda_joint3" type="revolute">
    <parent link="panda_link2"/><child link="panda_link3"/><origin xyz="0 -0.316 0" rpy="1.5707963267948966 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-2.8973" upper="2.8973" effort="87" velocity="2.175"/><dynamics damping="0.003"/>
  </joint>
  <link name="panda_link3">
    <inertial>
      <mass value="3.228604"/><origin xyz="0.027518 0.039252 -0.066502"/>
      <inertia ixx="0.037242" iyy="0.036155" izz="0.01083" ixy="-0.004761" ixz="-0.011396" iyz="-0.012805"/>
    </inertial>
    <collision><origin xyz="0 0 -0.098"/><geometry><cylinder radius="0.054" length="0.046"/></geometry></collision>
    <collision><origin xyz="0 0 -0.07"/><geometry><sphere radius="0.05"/></geometry></collision>
    <collision><origin xyz="0.04125 0.028 -0.0375" rpy="-0.4655 0.833 0"/><geometry><cylinder radius="0.046" length="0.1248"/></geometry></collision>
    <collision><origin xyz="0.0825 0.0285 0" rpy="-1.5708 0 0"/><geometry><cylinder radius="0.054" length="0.055"/></geometry></collision>
    <collision><origin xyz="0.0825 0.056 0"/><geometry><sphere radius="0.055"/></geometry></collision>
  </link>

  <joint name="panda_joint4" type="revolute">
    <parent link="panda_link3"/><child link="panda_link4"/><origin xyz="0.0825 0 0" rpy="1.5707963267948966 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-3.0718" upper="-0.0698" effort="87" velocity="2.175"/><dynamics damping="0.003"/>
  </joint>
  <link name="panda_link4">
    <inertial>
      <mass value="3.587895"/><origin xyz="-0.05317 0.104419 0.027454"/>
      <inertia ixx="0.025853" iyy="0.019552" izz="0.028323" ixy="0.007796" ixz="-0.001332" iyz="0.008641"/>
    </inertial>
    <collision><origin xyz="0 0 0.0285"/><geometry><cylinder radius="0.054" length="0.055"/></geometry></collision>
    <collision><origin xyz="0 0 0.056"/><geometry><sphere radius="0.055"/></geometry></collision>
    <collision><origin xyz="-0.04125 0.039 0.028" rpy="0.6638 0.9744 0"/><geometry><cylinder radius="0.046" length="0.1266"/></geometry></collision>
    <collision><origin xyz="-0.0825 0.073 0"/><geometry><sphere radius="0.05"/></geometry></collision>
    <collision><origin xyz="-0.0825 0.101 0" rpy="-1.5708 0 0"/><geometry><cylinder radius="0.054" length="0.046"/></geometry></collision>
  </link>

  <joint name="panda_joint5" type="revolute">
    <parent link="panda_link4"/><child link="panda_link5"/><origin xyz="-0.0825 0.384 0" rpy="-1.5707963267948966 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-2.8973" upper="2.8973" effort="12" velocity="2.61"/><dynamics damping="0.003"/>
  </joint>
  <link name="panda_link5">
    <inertial>
      <mass value="1.225946"/><origin xyz="-0.011953 0.041065 -0.038437"/>
      <inertia ixx="0.035549" iyy="0.029474" izz="0.008627" ixy="-0.002117" ixz="-0.004037" iyz="0.000229"/>
    </inertial>
    <collision><origin xyz="0 0 -0.227"/><geometry><cylinder radius="0.054" length="0.064"/></geometry></collision>
    <collision><origin xyz="0 0 -0.195"/><geometry><sphere radius="0.055"/></geometry></collision>
    <collision><origin xyz="0 0.0485 -0.1475" rpy="-0.6142 0 0"/><geometry><cylinder radius="0.03" length="0.1162"/></geometry></collision>
    <collision><origin xyz="0 0.082 -0.1"/><geometry><sphere radius="0.031"/></geometry></collision>
    <collision><origin xyz="0 0.085 -0.05" rpy="-0.0599 0 0"/><geometry><cylinder radius="0.03" length="0.1002"/></geometry></collision>
    <collision><origin xyz="0 0.06 0" rpy="-1.5708 0 0"/><geometry><cylinder radius="0.049" length="0.04"/></geometry></collision>
    <collision><origin xyz="0 0.08 0"/><geometry><sphere radius="0.05"/></geometry></collision>
  </link>

  <joint name="panda_joint6" type="revolute">
    <parent link="panda_link5"/><child link="panda_link6"/><origin xyz="0 0 0" rpy="1.5707963267948966 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-0.0175" upper="3.7525" effort="12" velocity="2.61"/><dynamics damping="0.003"/>
  </joint>
  <link name="panda_link6">
    <inertial>
      <mass value="1.666555"/><origin xyz="0.060149 -0.014117 -0.010517"/>
      <inertia ixx="0.001964" iyy="0.004354" izz="0.005433" ixy="0.000109" ixz="-0.001158" iyz="0.000341"/>
    </inertial>
    <collision><origin xyz="0 0 -0.0145"/><geometry><cylinder radius="0.045" length="0.049"/></geometry></collision>
    <collision><origin xyz="0 0 0.01"/><geometry><sphere radius="0.046"/></geometry></collision>
    <collision><origin xyz="0.044 0.005 0.0075" rpy="-0.113 1.6276 0"/><geometry><cylinder radius="0.038" length="0.0887"/></geometry></collision>
    <collision><origin xyz="0.088 -0.0065 0" rpy="-1.5708 0 0"/><geometry><cylinder radius="0.043" length="0.089"/></geometry></collision>
    <collision><origin xyz="0.088 0.038 0"/><geometry><sphere radius="0.044"/></geometry></collision>
  </link>

  <joint name="panda_joint7" type="revolute">
    <parent link="panda_link6"/><child link="panda_link7"/><origin xyz="0.088 0 0" rpy="1.5707963267948966 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-2.8973" upper="2.8973" effort="12" velocity="2.61"/><dynamics damping="0.003"/>
  </joint>
  <link name="panda_link7">
    <inertial>
      <mass value="0.735522"/><origin xyz="0.010517 -0.004252 0.061597"/>
      <inertia ixx="0.012516" iyy="0.010027" izz="0.004815" ixy="-0.000428" ixz="-0.001196" iyz="-0.000741"/>
    </inertial>
    <collision><origin xyz="0 0 0.0745"/><geometry><cylinder radius="0.044" length="0.045"/></geometry></collision>
    <collision><origin xyz="0 0 0.0985"/><geometry><cylinder radius="0.0315" length="0.017"/></geometry></collision>
    <collision><origin xyz="0.038 0.038 0.082" rpy="0 0 0.7854"/><geometry><box size="0.076 0.046 0.024"/></geometry></collision>
  </link>

  <!-- The flange. -->
  <joint name="panda_joint8" type="fixed">
    <parent link="panda_link7"/><child link="panda_link8"/><origin xyz="0 0 0.107"/>
  </joint>
  <link name="panda_link8"/>

  <joint name="panda_hand_joint" type="fixed">
    <parent link="panda_link8"/><child link="panda_hand"/><origin xyz="0 0 0" rpy="0 0 -0.7853981633974483"/>
  </joint>
  <link name="panda_hand">
    <inertial>
      <mass value="0.73"/><origin xyz="-0.01 0 0.03"/>
      <inertia ixx="0.001" iyy="0.0025" izz="0.0017" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision><origin xyz="0 0 0.01"/><geometry><cylinder radius="0.0315" length="0.02"/></geometry></collision>
    <collision><origin xyz="0 0 0.03" rpy="-1.5708 0 0"/><geometry><cylinder radius="0.024" length="0.152"/></geometry></collision>
    <collision><origin xyz="0 -0.076 0.03"/><geometry><sphere radius="0.025"/></geometry></collision>
    <collision><origin xyz="0 0.076 0.03"/><geometry><sphere radius="0.025"/></geometry></collision>
    <collision><origin xyz="0 0 0.048"/><geometry><box size="0.04 0.204 0.036"/></geometry></collision>
  </link>

  <!-- The point between the pads. -->
  <joint name="panda_hand_tcp_joint" type="fixed">
    <parent link="panda_hand"/><child link="panda_hand_tcp"/><origin xyz="0 0 0.1034"/>
  </joint>
  <link name="panda_hand_tcp"/>

  <!-- A finger is a pad, a slanting shank and a mount. The pads meet at y = 0. -->
  <joint name="panda_finger_joint1" type="prismatic">
    <parent link="panda_hand"/><child link="panda_leftfinger"/><origin xyz="0 0 0.0584"/>
    <axis xyz="0 1 0"/><limit lower="0" upper="0.04" effort="100" velocity="0.2"/><dynamics damping="0.3"/>
  </joint>
  <link name="panda_leftfinger">
    <inertial>
      <mass value="0.015"/><origin xyz="0 0 0"/>
      <inertia ixx="2.375e-6" iyy="2.375e-6" izz="7.5e-7" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision><origin xyz="0 0.004 0.0447"/><geometry><box size="0.0175 0.008 0.018"/></geometry></collision>
    <collision><origin xyz="0 0.0107 0.02675" rpy="0.5236 0 0"/><geometry><box size="0.0175 0.007 0.026"/></geometry></collision>
    <collision><origin xyz="0 0.0185 0.01"/><geometry><box size="0.021 0.015 0.02"/></geometry></collision>
  </link>

  <joint name="panda_finger_joint2" type="prismatic">
    <parent link="panda_hand"/><child link="panda_rightfinger"/><origin xyz="0 0 0.0584"/>
    <axis xyz="0 -1 0"/><limit lower="0" upper="0.04" effort="100" velocity="0.2"/><dynamics damping="0.3"/>
    <mimic joint="panda_finger_joint1"/>
  </joint>
  <link name="panda_rightfinger">
    <inertial>
      <mass value="0.015"/><origin xyz="0 0 0"/>
      <inertia ixx="2.375e-6" iyy="2.375e-6" izz="7.5e-7" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision><origin xyz="0 -0.004 0.0447"/><geometry><box size="0.0175 0.008 0.018"/></geometry></collision>
    <collision><origin xyz="0 -0.0107 0.02675" rpy="-0.5236 0 0"/><geometry><box size="0.0175 0.007 0.026"/></geometry></collision>
    <collision><origin xyz="0 -0.0185 0.01"/><geometry><box size="0.021 0.015 0.02"/></geometry></collision>
  </link>
</robot>
