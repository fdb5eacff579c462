<mujoco model="finger">
  <compiler angle="radian"/>
  <default><geom type="capsule" size="0.02" fromto="0 0 0 0.1 0 0"/></default>
  <worldbody>
    <body name="spare" pos="0 1 0"><joint name="spare"/><geom/></body>
    <body name="root" pos="0.05 0 0" euler="0 0.3 0">
      <joint name="first" axis="0 1 0" range="-0.02 0.02"/><geom/>
      <body pos="0.1 0 0"><joint name="second" axis="0 1 0"/><geom/><site name="tip" pos="0.1 0 0"/></body>
    </body>
  </worldbody>
  <tendon><fixed name="curl"><joint joint="first" coef="1"/><joint joint="second" coef="1"/></fixed></tendon>
  <actuator><motor joint="spare" gear="0.02"/><motor name="curl" tendon="curl" gear="0.05"/></actuator>
  <sensor><gyro site="tip"/><actuatorpos actuator="curl"/></sensor>
</mujoco>
