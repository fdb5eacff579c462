<!-- Elliptic cones of every dimension, geometric friction mixing and a mocap body, under RK4. -->
<mujoco>
  <option cone="elliptic" impratio="3" integrator="RK4" fricmix="geometric"/>
  <worldbody>
    <geom type="plane" size="0 0 1" conaffinity="3" euler="8 0 0" friction="0.5"/>
    <body pos="0 0 0.099"><freejoint/><geom size="0.1"/></body>
    <body pos="0.5 0 0.049"><freejoint/><geom type="ellipsoid" size="0.1 0.07 0.05" contype="2" conaffinity="0" condim="4" friction="0.3 0.02"/></body>
    <body pos="1 0 0.049"><freejoint/><geom type="capsule" size="0.05 0.1" euler="0 90 0" condim="6" friction="1 0.02 0.01"/></body>
    <body mocap="true" pos="0 -0.14 0.1"><geom type="box" size="0.2 0.05 0.2"/></body>
  </worldbody>
</mujoco>
