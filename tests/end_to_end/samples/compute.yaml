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
apiVersion: iam.aws.upbound.io/v1beta1
kind: Role
metadata: {name: STACK}
spec:
  forProvider:
    assumeRolePolicy: '{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"Service": "ec2.amazonaws.com"}}]}'
---
apiVersion: iam.aws.upbound.io/v1beta1
kind: InstanceProfile
metadata: {name: STACK-one}
spec:
  forProvider:
    roleRef: {name: STACK}
---
apiVersion: iam.aws.upbound.io/v1beta1
kind: InstanceProfile
metadata: {name: STACK-two}
spec:
  forProvider:
    roleRef: {name: STACK}
---
apiVersion: elbv2.aws.upbound.io/v1beta1
kind: LBTargetGroup
metadata: {name: web}
spec:
  forProvider:
    region: REGION
    vpcIdRef: {name: main}
    port: 80
    protocol: HTTP
---
apiVersion: ec2.aws.upbound.io/v1beta1
kind: KeyPair
metadata: {name: STACK}
spec:
  forProvider:
    region: REGION
    publicKey: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8«g|g|h»
    tags: «{Stage: one, Dropped: soon}|{Stage: two}»
---
apiVersion: ec2.aws.upbound.io/v1beta1
kind: EBSVolume
metadata: {name: data}
spec:
  forProvider:
    region: REGION
    availabilityZone: REGIONa
    type: «gp2|gp3»
    size: «10|20»
    iops: «|3500»
    throughput: «|200»
    tags: «{Stage: one, Dropped: soon}|{Stage: two}»
---
apiVersion: ec2.aws.upbound.io/v1beta2
kind: Instance
metadata: {name: host}
spec:
  forProvider:
    region: REGION
    ami: ami-0123456789abcde«f0|f0|f1»
    instanceType: «t3.micro|t3.small»
    subnetIdRef: {name: a}
    userData: «"#!/bin/sh\necho ${HOME}"|"#!/bin/sh\necho again"»
    vpcSecurityGroupIdRefs: [{name: «one|two»}]
    iamInstanceProfile: STACK-«one|two»
    sourceDestCheck: «true|false»
    monitoring: «false|true»
    disableApiStop: «false|true|false»
    disableApiTermination: «false|true|false»
    instanceInitiatedShutdownBehavior: «stop|terminate»
    creditSpecification: {cpuCredits: «standard|unlimited»}
    maintenanceOptions: {autoRecovery: «default|disabled»}
    metadataOptions: {httpTokens: «required|optional»}
    rootBlockDevice: {volumeType: «gp2|gp3», volumeSize: 10}
    volumeTags: {Stage: «one|two»}
    tags: «{Stage: one, Dropped: soon}|{Stage: two}»
---
apiVersion: ec2.aws.upbound.io/v1beta2
kind: LaunchTemplate
metadata: {name: full}
spec:
  forProvider:
    region: REGION
    name: STACK-«full|full|whole»
    description: «|changed»
    imageId: «|ami-0123456789abcdef0»
    instanceType: «|t3.micro»
    keyName: «|STACK»
    kernelId: «|aki-12345678»
    ramDiskId: «|ari-12345678»
    iamInstanceProfile: «|{nameRef: {name: STACK-one}}»
    vpcSecurityGroupIdRefs: «|[{name: one}]»
    networkInterfaces: «|[{associatePublicIpAddress: "true", subnetIdRef: {name: a}}]»
    blockDeviceMappings: «|[{deviceName: /dev/sda1, ebs: {volumeSize: 20, encrypted: "true"}}]»
    tagSpecifications: «|[{resourceType: instance, tags: {Name: host}}]»
    userData: «|ZWNobyBoaQo=»
    disableApiStop: «|true»
    disableApiTermination: «|true»
    ebsOptimized: «|"true"»
    instanceInitiatedShutdownBehavior: «|terminate»
    capacityReservationSpecification: «|{capacityReservationPreference: open}»
    cpuOptions: «|{coreCount: 2, threadsPerCore: 1}»
    creditSpecification: «|{cpuCredits: standard}»
    elasticGpuSpecifications: «|[{type: eg1.medium}]»
    elasticInferenceAccelerator: «|{type: eia1.medium}»
    enclaveOptions: «|{enabled: true}»
    hibernationOptions: «|{configured: true}»
    instanceMarketOptions: «|{marketType: spot, spotOptions: {maxPrice: "0.10"}}»
    licenseSpecification: «|[{licenseConfigurationArn: "arn:aws:license-manager:REGION:123456789012:license-configuration:lic-1"}]»
    maintenanceOptions: «|{autoRecovery: disabled}»
    metadataOptions: «|{httpTokens: required}»
    monitoring: «|{enabled: true}»
    placement: «|{availabilityZone: REGIONa}»
    privateDnsNameOptions: «|{hostnameType: resource-name}»
    defaultVersion: «1|2|1»
    tags: «{Stage: one, Dropped: soon}|{Stage: two}»
---
apiVersion: ec2.aws.upbound.io/v1beta1
kind: LaunchTemplate
metadata: {name: one}
spec:
  forProvider:
    region: REGION
    imageId: ami-0123456789abcdef0
    instanceType: t3.micro
    updateDefaultVersion: true
---
apiVersion: ec2.aws.upbound.io/v1beta1
kind: LaunchTemplate
metadata: {name: two}
spec:
  forProvider:
    region: REGION
    imageId: ami-0123456789abcdef0
    instanceType: t3.small
    updateDefaultVersion: true
---
apiVersion: autoscaling.aws.upbound.io/v1beta3
kind: AutoscalingGroup
metadata: {name: STACK-«web|web|www»}
spec:
  forProvider:
    region: REGION
    minSize: «1|0»
    maxSize: «1|3»
    desiredCapacity: «1|2»
    vpcZoneIdentifierRefs: [{name: «a|b»}]
    launchTemplate: {idRef: {name: «one|two»}, version: $Latest}
    trafficSource: «|[{type: elbv2, identifierRef: {name: web}}]»
    capacityRebalance: «|true»
    defaultCooldown: «|60»
    defaultInstanceWarmup: «|30»
    healthCheckGracePeriod: «|90»
    healthCheckType: «|ELB»
    instanceMaintenancePolicy: «|{minHealthyPercentage: 90, maxHealthyPercentage: 120}»
    maxInstanceLifetime: «|86400»
    placementGroup: «|spread»
    protectFromScaleIn: «|true»
    terminationPolicies: «|[OldestInstance]»
    enabledMetrics: «|[GroupMinSize]»
    suspendedProcesses: «|[AZRebalance]»
    tag: [{key: Stage, value: «one|two», propagateAtLaunch: «true|false»}]
---
apiVersion: autoscaling.aws.upbound.io/v1beta3
kind: AutoscalingGroup
metadata: {name: STACK-mixed}
spec:
  forProvider:
    region: REGION
    minSize: 0
    maxSize: 1
    availabilityZones: [REGION«a|b»]
    serviceLinkedRoleArn: arn:aws:iam::123456789012:role/aws-service-role/autoscaling.amazonaws.com/AWSServiceRoleForAutoScaling_«one|two»
    mixedInstancesPolicy:
      instancesDistribution: {onDemandBaseCapacity: «0|1»}
      launchTemplate:
        launchTemplateSpecification: {launchTemplateIdRef: {name: one}}
        override: [{instanceType: «t3.micro|t3.small»}]
---
apiVersion: ec2.aws.upbound.io/v1beta1
kind: LaunchTemplate
metadata: {name: by-name}
spec:
  forProvider:
    region: REGION
    instanceType: t3.micro
    securityGroupNames: «|[default]»
