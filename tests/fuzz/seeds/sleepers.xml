<mujoco>
  <option integrator="implicitfast"><flag sleep="enable"/></option>
  <worldbody>
    <geom type="plane" size="0 0 1"/>
    <body pos="0 0 0.1"><freejoint/><geom type="box" size="0.1 0.1 0.1"/></body>
    <body pos="0 0 0.25"><freejoint/><geom type="box" size="0.05 0.05 0.05"/></body>
    <body name="ball" pos="1 0 0.1"><freejoint/><geom size="0.1"/></body>
    <body pos="2 0 1"><joint name="swing" axis="0 1 0"/><geom size="0.1" pos="0.3 0 0"/></body>
    <body name="hand" mocap="true" pos="1 0 1"><geom size="0.1"/></body>
  </worldbody>
  <equality><weld body1="ball" body2="hand" active="false"/></equality>
  <actuator><general joint="swing" dyntype="filter" dynprm="0.1"/></actuator>
</mujoco>
