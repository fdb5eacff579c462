<mujocoinclude>
  <default>
    <joint damping="0.05" armature="0.01"/>
    <default class="limb">
      <joint stiffness="2"/>
      <geom type="capsule" size="0.04" density="700"/>
      <default class="slab"><geom type="box" size="0.05 0.08 0.02" euler="0 30 0"/></default>
    </default>
  </default>
</mujocoinclude>
