<!-- Every equality, ball limits, and fixed and spatial tendons with springs, limits and friction. -->
<mujoco>
  <option><flag contact="disable"/></option>
  <default><geom type="capsule" size="0.03" fromto="0 0 0 0.2 0 0"/><joint axis="0 1 0"/><equality solref="0.03 1"/></default>
  <worldbody>
    <site name="hook" pos="0 0 1.4"/><site name="hook2" pos="0.5 0.1 1.4"/>
    <body name="a" pos="0 0 1">
      <joint name="a" ref="5"/><geom/><site name="a" pos="0.1 0 0"/>
      <body name="b" pos="0.2 0 0"><joint name="b"/><geom/><site name="b" pos="0.2 0 0" euler="0 0 20"/></body>
    </body>
    <body name="c" pos="0 0.5 1"><joint name="c" type="slide" axis="0 0 1"/><joint name="d"/><geom/></body>
    <body name="e" pos="0.4 0 1" euler="0 0 19"><freejoint/><geom/><site name="e"/></body>
    <body name="f" pos="0 -0.5 1" euler="10 0 0"><freejoint/><geom/><site name="f" pos="0.2 0 0"/></body>
    <body name="g" pos="0.2 -0.5 1"><freejoint/><geom/><site name="g"/></body>
    <body name="h" pos="1 0 1"><freejoint/><geom/></body>
    <body name="i" pos="1 0.3 1" euler="0 30 0"><freejoint/><geom/></body>
    <body pos="2 0 1"><joint type="ball" range="0 2" stiffness="0.1"/><geom/></body>
  </worldbody>
  <tendon>
    <fixed name="sum" stiffness="3" springlength="-0.01 0.02" frictionloss="0.05"><joint joint="a" coef="1"/><joint joint="b" coef="0.5"/></fixed>
    <fixed name="lift" damping="0.4" stiffness="5"><joint joint="c" coef="2"/></fixed>
    <spatial name="rope" range="0 0.62" stiffness="10" damping="0.2" margin="0.01">
      <site site="hook"/><site site="a"/><pulley divisor="2"/><site site="hook2"/><site site="b"/>
    </spatial>
  </tendon>
  <equality>
    <joint joint1="d" joint2="a" polycoef="0.01 -1 0.5 0.2 0.1"/>
    <tendon tendon1="lift" tendon2="sum" polycoef="0 0.3"/>
    <weld site1="b" site2="e" torquescale="0.3"/>
    <connect body1="f" anchor="0 0.02 0"/>
    <connect site1="f" site2="g"/>
    <weld body1="h" anchor="1 0 1.1"/>
    <weld body1="h" body2="i" relpose="0.01 0.3 0 0.97 0 0.26 0" anchor="0.01 0 0"/>
    <joint joint1="b" active="false"/>
  </equality>
</mujoco>
