<!-- Replicated and attached trees, with the numbering of all that refers to them. -->
<mujoco>
  <option><flag contact="disable"/></option>
  <asset><model file="parts/finger.xml"/></asset>
  <worldbody>
    <replicate count="3" offset="0.3 0 0" euler="0 10 25" sep="-">
      <body name="bob" pos="0 0 1"><joint name="pivot" axis="1 0 0"/><geom size="0.05" pos="0 0.1 -0.2"/></body>
    </replicate>
    <body name="palm" pos="0 1 1">
      <joint name="wrist" axis="1 0 0"/><geom type="box" size="0.05 0.05 0.01"/>
      <frame pos="0 0.03 0" euler="0 0 30"><attach model="finger" body="root" prefix="left_"/></frame>
      <frame pos="0 -0.03 0"><attach model="finger" prefix="right_"/></frame>
    </body>
  </worldbody>
  <actuator><motor name="push" joint="pivot" gear="0.2"/><motor joint="wrist" gear="0.1"/></actuator>
  <sensor><jointpos joint="pivot"/><jointvel joint="wrist"/></sensor>
</mujoco>
