<!-- Fills every table of the image format. -->
<mujoco model="yard">
  <option integrator="implicitfast" viscosity="0.001"><flag sleep="enable"/></option>
  <asset>
    <mesh name="wedge" vertex="0 0 0  .2 0 0  0 .2 0  0 0 .1  .2 0 .1  0 .2 .1"/>
    <hfield name="bump" nrow="2" ncol="2" size=".5 .5 .1 .1" elevation="0 0 0 1"/>
  </asset>
  <worldbody>
    <geom name="floor" type="plane" size="3 3 1" rgba=".2 .4 .2 1"/>
    <geom type="hfield" hfield="bump" pos="0 3 0"/>
    <site name="hook" pos="0 0 1.5"/>
    <body name="sleeper" pos="1 0 .1"><freejoint/><geom type="box" size=".1 .1 .1"/></body>
    <body name="wedge" pos="-1 0 0"><freejoint/><geom type="mesh" mesh="wedge"/></body>
    <body name="upper" pos="0 0 1">
      <joint name="shoulder" axis="0 1 0" range="-80 80" frictionloss=".01" actuatorfrcrange="-5 5"/>
      <geom type="capsule" size=".03" fromto="0 0 0 .3 0 0"/>
      <body name="lower" pos=".3 0 0">
        <joint name="elbow" axis="0 1 0" stiffness="1" damping=".05"/>
        <geom name="hand" size=".05" pos=".2 0 0"/>
        <site name="tip" pos=".2 0 0" zaxis="0 0 -1"/>
      </body>
    </body>
    <body name="marker" mocap="true" pos="0 -1 1"><geom size=".05"/></body>
  </worldbody>
  <contact>
    <pair geom1="floor" geom2="hand" condim="4"/>
    <exclude body1="sleeper" body2="wedge"/>
  </contact>
  <tendon><spatial stiffness="2"><site site="hook"/><site site="tip"/></spatial></tendon>
  <equality><joint joint1="elbow" joint2="shoulder" polycoef="0 .5 0 0 0"/></equality>
  <actuator><general joint="shoulder" dyntype="filter" dynprm=".1"/></actuator>
  <sensor><rangefinder site="tip"/><gyro site="tip"/></sensor>
  <keyframe><key name="pushed" ctrl="1"/></keyframe>
</mujoco>
