<clickhouse>
  <profiles><default/></profiles>
  <quotas><default/></quotas>
  <users>
    <default>
      <password/>
      <networks><ip>127.0.0.1</ip></networks>
      <profile>default</profile>
      <quota>default</quota>
      <!-- Row policies for the connector's tests. This build cannot make one by SQL. -->
      <databases>
        <vintage_policies>
          <some><filter>id = 1</filter></some>
          <none><filter>0</filter></none>
          <every><filter>1</filter></every>
        </vintage_policies>
      </databases>
    </default>
  </users>
</clickhouse>
