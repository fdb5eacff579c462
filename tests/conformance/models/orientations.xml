<!-- Every orientation form, frames, nested default classes, includes, and inertia from every primitive. -->
<mujoco>
  <compiler eulerseq="zXy" settotalmass="9" inertiagrouprange="0 2"/>
  <option gravity="1 -2 -9"><flag contact="disable"/></option>
  <include file="parts/defaults.xml"/>
  <worldbody>
    <body name="a" pos="0 0.1 1" euler="10 20 30" childclass="limb">
      <joint name="swing" axis="1 1 0" pos="0 0.05 0" ref="10" springref="-15"/>
      <joint type="slide" axis="0 1 2" springdamper="0.3 0.7"/>
      <geom fromto="0 0 0 0.2 0.1 -0.1"/>
      <geom class="slab" pos="0.1 0 0"/>
      <geom class="slab" quat="1 2 3 4" size="0.03"/>
      <geom type="sphere" group="3" size="0.5"/>
      <frame pos="0.2 0 0" axisangle="1 2 3 40" childclass="slab">
        <geom type="ellipsoid" zaxis="1 0 1" mass="0.4"/>
        <body xyaxes="0 1 0 -1 0.2 0.3" gravcomp="0.6">
          <frame euler="0 35 0"><joint type="ball" pos="0.02 0 0"/></frame>
          <geom type="cylinder" fromto="0 0 0 0 0 0.2"/>
        </body>
      </frame>
      <body pos="0 0 -0.2" zaxis="0 0 -1">
        <joint range="-3 2" frictionloss="0.02"/>
        <inertial pos="0.1 0 0.02" mass="0.5" fullinertia="0.02 0.03 0.025 0.002 -0.003 0.001"/>
        <body pos="0.1 0 0"><inertial pos="0 0.1 0" euler="5 50 0" mass="0.2" diaginertia="0.002 0.003 0.004"/></body>
      </body>
    </body>
    <body pos="1 0 1" quat="1 0.2 0 0.4"><freejoint/><geom class="slab" pos="0.05 0 0"/></body>
  </worldbody>
</mujoco>
