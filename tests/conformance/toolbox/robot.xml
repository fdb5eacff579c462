<!-- Every kind of joint, on a branching tree, with springs, armature and actuators that have a state. -->
<mujoco>
  <compiler angle="radian"/>
  <option timestep="0.01" gravity="0.5 0 -9.81"><flag contact="disable"/></option>
  <default><joint armature="0.02" damping="0.3"/></default>
  <worldbody>
    <body name="base" pos="0.1 0.2 1">
      <freejoint/><geom type="box" size="0.2 0.1 0.05" pos="0.03 0 0"/>
      <body pos="0.2 0 0" euler="0.1 0.2 0.3">
        <joint name="hinge" axis="0 1 0.3" pos="0.02 0 0" stiffness="2"/><geom type="capsule" size="0.03" fromto="0 0 0 0.3 0 0"/>
        <body pos="0.3 0 0">
          <joint name="slide" type="slide" axis="1 0.2 0"/><joint name="twist" axis="1 0 0"/><geom size="0.05"/>
          <body pos="0.1 0 0">
            <joint name="ball" type="ball"/><geom type="ellipsoid" size="0.08 0.03 0.04" pos="0.05 0.01 0"/>
            <site name="tool" pos="0.1 0.02 -0.03" euler="0.5 -0.4 1"/>
          </body>
        </body>
      </body>
      <body pos="-0.2 0 0"><joint name="tail" axis="0 0 1"/><geom type="capsule" size="0.03" fromto="0 0 0 -0.2 0 0.1"/></body>
    </body>
  </worldbody>
  <actuator>
    <position joint="hinge" kp="20" kv="1"/>
    <general joint="slide" dyntype="filter" dynprm="0.1" gainprm="5"/>
    <motor site="tool" gear="0 0 1 0 0.1 0"/>
  </actuator>
</mujoco>
