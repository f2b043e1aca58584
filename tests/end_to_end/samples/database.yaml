apiVersion: ec2.aws.upbound.io/v1beta1
kind: VPC
metadata: {name: main}
spec:
  forProvider:
    region: REGION
    cidrBlock: 10.0.0.0/16
---
apiVersion: ec2.aws.upbound.io/v1beta1
kind: Subnet
metadata: {name: a}
spec:
  forProvider:
    region: REGION
    vpcIdRef: {name: main}
    availabilityZone: REGIONa
    cidrBlock: 10.0.1.0/24
---
apiVersion: ec2.aws.upbound.io/v1beta1
kind: Subnet
metadata: {name: b}
spec:
  forProvider:
    region: REGION
    vpcIdRef: {name: main}
    availabilityZone: REGIONb
    cidrBlock: 10.0.2.0/24
---
apiVersion: ec2.aws.upbound.io/v1beta1
kind: Subnet
metadata: {name: c}
spec:
  forProvider:
    region: REGION
    vpcIdRef: {name: main}
    availabilityZone: REGIONc
    cidrBlock: 10.0.3.0/24
---
apiVersion: ec2.aws.upbound.io/v1beta1
kind: SecurityGroup
metadata: {name: one}
spec:
  forProvider:
    region: REGION
    vpcIdRef: {name: main}
---
apiVersion: ec2.aws.upbound.io/v1beta1
kind: SecurityGroup
metadata: {name: two}
spec:
  forProvider:
    region: REGION
    vpcIdRef: {name: main}
---
apiVersion: rds.aws.upbound.io/v1beta1
kind: SubnetGroup
metadata: {name: STACK}
spec:
  forProvider:
    region: REGION
    description: «|changed»
    subnetIdRefs: [{name: a}, {name: «b|c»}]
    tags: «{Stage: one, Dropped: soon}|{Stage: two}»
---
apiVersion: rds.aws.upbound.io/v1beta1
kind: SubnetGroup
metadata: {name: STACK-«spare|spare|other»}
spec:
  forProvider:
    region: REGION
    subnetIdRefs: [{name: a}, {name: b}]
---
apiVersion: rds.aws.upbound.io/v1beta3
kind: Instance
metadata: {name: STACK}
spec:
  writeConnectionSecretToRef: {namespace: default, name: database}
  forProvider:
    region: REGION
    engine: postgres
    engineVersion: "«16.3|17.2»"
    allowMajorVersionUpgrade: true
    applyImmediately: true
    skipFinalSnapshot: true
    instanceClass: «db.t3.micro|db.t3.small»
    username: admin1
    passwordSecretRef: {namespace: default, name: login, key: «one|two»}
    dbSubnetGroupNameRef: {name: STACK}
    vpcSecurityGroupIdRefs: [{name: «one|two»}]
    allocatedStorage: «20|400»
    maxAllocatedStorage: «|800»
    storageType: «gp2|gp3»
    iops: «|12000»
    storageThroughput: «|500»
    multiAz: «|true»
    port: «5432|5433»
    publiclyAccessible: «|true»
    networkType: «IPV4|DUAL»
    parameterGroupName: default.postgres«16|17»
    optionGroupName: default:postgres-«16|17»
    caCertIdentifier: rds-ca-«rsa2048|rsa4096»-g1
    licenseModel: «postgresql-license|general-public-license»
    backupRetentionPeriod: «1|7»
    backupWindow: «01:00-02:00|02:00-03:00»
    maintenanceWindow: «Mon:04:00-Mon:05:00|Tue:04:00-Tue:05:00»
    autoMinorVersionUpgrade: «|false»
    copyTagsToSnapshot: «|true»
    deletionProtection: «|true|false»
    iamDatabaseAuthenticationEnabled: «|true»
    enabledCloudwatchLogsExports: «|[postgresql]»
    monitoringInterval: «|60»
    monitoringRoleArn: «|arn:aws:iam::123456789012:role/monitoring»
    performanceInsightsEnabled: «|true»
    performanceInsightsRetentionPeriod: «|7»
    tags: «{Stage: one, Dropped: soon}|{Stage: two}»
---
apiVersion: rds.aws.upbound.io/v1beta3
kind: Instance
metadata: {name: STACK-managed}
spec:
  forProvider:
    region: REGION
    engine: mysql
    instanceClass: db.t3.micro
    allocatedStorage: 20
    username: admin1
    applyImmediately: true
    passwordSecretRef: «{namespace: default, name: login, key: one}|»
    manageMasterUserPassword: «|true»
---
apiVersion: rds.aws.upbound.io/v1beta3
kind: Instance
metadata: {name: STACK-replica}
spec:
  forProvider:
    region: REGION
    replicateSourceDbRef: {name: STACK-managed}
    instanceClass: db.t3.micro
