<mujoco>
  <option cone="elliptic"/>
  <asset>
    <mesh name="tip" vertex="0 0 0 0.2 0 0 0 0.2 0 0 0 0.2" face="0 2 1 0 1 3 0 3 2 1 2 3" scale="1 1 1"/>
    <hfield name="hill" nrow="3" ncol="2" size="1 1 0.1 0.1" elevation="0 1 0.5 0 1 1"/>
  </asset>
  <worldbody>
    <geom type="hfield" hfield="hill"/>
    <geom type="sdf" mesh="tip" pos="0 0 0.1"/>
    <body pos="0 0 0.15"><freejoint/><geom type="mesh" mesh="tip" condim="6"/></body>
    <body pos="0.1 0 0.2"><freejoint/><geom type="cylinder" size="0.1 0.1"/><site name="eye" zaxis="0 0 -1"/></body>
    <body pos="0 0.1 0.1"><freejoint/><geom type="ellipsoid" size="0.1 0.2 0.1" margin="0.01"/></body>
    <body pos="0.1 0.1 0.1"><joint type="ball" range="0 30"/><geom type="capsule" size="0.1 0.1"/></body>
  </worldbody>
  <sensor><rangefinder site="eye"/></sensor>
  <keyframe><key name="start"/></keyframe>
</mujoco>
