<!-- Every actuator shortcut, what each inherits from default classes, and every transmission. -->
<mujoco>
  <option integrator="implicitfast" actuatorgroupdisable="2"><flag contact="disable"/></option>
  <default>
    <geom type="capsule" size="0.03" fromto="0 0 0 0.2 0 0"/>
    <joint axis="0 1 0" damping="0.1" armature="0.02"/>
    <general gainprm="3" gear="1.5"/>
    <default class="servo">
      <position kp="8" kv="0.3" forcerange="-2 2"/>
      <default class="speed"><velocity kv="0.4"/></default>
    </default>
  </default>
  <worldbody>
    <body pos="0 0 1">
      <joint name="a" range="-80 100" actuatorfrcrange="-3 3"/><geom/>
      <body pos="0.2 0 0" gravcomp="1">
        <joint name="b" actuatorgravcomp="true"/><geom/>
        <body pos="0.2 0 0"><joint name="c" type="slide" axis="1 0 0" stiffness="20"/><geom/></body>
        <body pos="0.2 0.1 0"><joint name="ball" type="ball"/><geom/><site name="tip" pos="0.2 0 0" euler="0 20 0"/></body>
      </body>
    </body>
    <body pos="1 0 1"><freejoint name="free"/><geom/></body>
  </worldbody>
  <tendon><fixed name="both" range="-2 2"><joint joint="a" coef="0.5"/><joint joint="b" coef="-1"/></fixed></tendon>
  <actuator>
    <motor joint="a" class="servo" ctrlrange="-0.1 0.4" armature="0.01" damping="0.02"/>
    <position joint="a" inheritrange="0.1"/>
    <position joint="b" class="speed" timeconst="0.05"/>
    <position joint="c" kp="30" dampratio="0.7"/>
    <velocity joint="b" class="speed"/>
    <intvelocity joint="c" kp="5" actrange="-0.01 0.01"/>
    <damper jointinparent="b" kv="0.2" ctrlrange="0 1"/>
    <cylinder joint="c" diameter="0.8" timeconst="0.1" bias="0.1 -0.2 -0.3"/>
    <general tendon="both" class="servo"/>
    <general joint="a" dyntype="filter" dynprm="0.04" gaintype="affine" gainprm="1 0.2 -0.1" actearly="true"/>
    <motor joint="ball" gear="0.1 -0.2 0.05"/>
    <motor joint="free" gear="1 2 3 0.01 0.02 0.03"/>
    <motor site="tip" gear="0 0.5 1 0.02 0 0.03"/>
    <motor joint="b" group="2"/>
  </actuator>
</mujoco>
