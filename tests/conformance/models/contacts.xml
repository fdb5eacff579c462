<!-- Pyramidal contacts whose points are unique: parameter mixing, margins, priorities, pairs and exclusions. -->
<mujoco>
  <option impratio="2"/>
  <default><pair solimp="0.8 0.9"/></default>
  <worldbody>
    <geom name="floor" type="plane" size="0 0 1" euler="3 -2 0" friction="0.7" solref="0.03 0.9"/>
    <body name="ball" pos="0 0 0.099"><freejoint/><geom size="0.1" condim="6" friction="0.9 0.02 0.01" margin="0.01"/></body>
    <body name="top" pos="0.02 0.01 0.27"><freejoint/><geom size="0.08" condim="1" priority="1" solimp="0.7 0.9 0.01 0.3 3"/></body>
    <body pos="0.4 0 0.06"><freejoint/><geom type="capsule" size="0.05 0.1" euler="88 10 0" condim="4"/></body>
    <body pos="-0.4 0 0.03"><freejoint/><geom type="box" size="0.1 0.08 0.05" solref="-4000 -100"/></body>
    <body pos="0 0.5 0.07"><freejoint/><geom name="paired" size="0.05" contype="0" conaffinity="0"/></body>
    <body name="ghost" pos="-0.05 -0.1 0.08"><joint type="slide" axis="1 0 0"/><geom size="0.04"/></body>
  </worldbody>
  <contact>
    <pair geom1="paired" geom2="floor" friction="0.4 0.8" margin="0.005"/>
    <exclude body1="ghost" body2="ball"/>
  </contact>
</mujoco>
