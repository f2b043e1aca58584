apiVersion: ec2.aws.upbound.io/v1beta1
kind: VPC
metadata: {name: main}
spec:
  forProvider:
    region: REGION
    cidrBlock: «10.0.0.0/16|10.0.0.0/16|10.0.0.0/17»
    enableDnsHostnames: «|true»
    enableNetworkAddressUsageMetrics: «false|true»
    tags: «{Stage: one, Dropped: soon}|{Stage: two}»
---
apiVersion: ec2.aws.upbound.io/v1beta1
kind: VPC
metadata: {name: other}
spec:
  forProvider:
    region: REGION
    cidrBlock: 10.1.0.0/16
    enableDnsSupport: «|false»
    assignGeneratedIpv6CidrBlock: «|true»
---
apiVersion: ec2.aws.upbound.io/v1beta1
kind: InternetGateway
metadata: {name: main}
spec:
  forProvider:
    region: REGION
    vpcIdRef: {name: main}
    tags: «{Stage: one, Dropped: soon}|{Stage: two}»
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
    ipv6CidrBlock: «|2001:db8:0:1::/64»
    mapPublicIpOnLaunch: «|true»
    assignIpv6AddressOnCreation: «|true»
    enableDns64: «|true»
    enableResourceNameDnsARecordOnLaunch: «|true»
    enableResourceNameDnsAaaaRecordOnLaunch: «|true»
    privateDnsHostnameTypeOnLaunch: «|resource-name»
    tags: «{Stage: one, Dropped: soon}|{Stage: two}»
---
apiVersion: ec2.aws.upbound.io/v1beta1
kind: EIP
metadata: {name: nat}
spec:
  forProvider:
    region: REGION
    networkBorderGroup: «||REGION-wl1»
    tags: «{Stage: one, Dropped: soon}|{Stage: two}»
---
apiVersion: ec2.aws.upbound.io/v1beta1
kind: NATGateway
metadata: {name: main}
spec:
  forProvider:
    region: REGION
    subnetIdRef: {name: a}
    allocationIdRef: {name: nat}
    tags: «{Stage: one, Dropped: soon}|{Stage: two}»
---
apiVersion: ec2.aws.upbound.io/v1beta1
kind: RouteTable
metadata: {name: one}
spec:
  forProvider:
    region: REGION
    vpcIdRef: {name: main}
    tags: «{Stage: one, Dropped: soon}|{Stage: two}»
---
apiVersion: ec2.aws.upbound.io/v1beta1
kind: RouteTable
metadata: {name: two}
spec:
  forProvider:
    region: REGION
    vpcIdRef: {name: main}
---
apiVersion: ec2.aws.upbound.io/v1beta1
kind: Route
metadata: {name: out}
spec:
  forProvider:
    region: REGION
    routeTableIdRef: {name: one}
    destinationCidrBlock: 0.0.0.0/0
    gatewayIdRef: «{name: main}|»
    natGatewayIdRef: «|{name: main}»
---
apiVersion: ec2.aws.upbound.io/v1beta1
kind: Route
metadata: {name: side}
spec:
  forProvider:
    region: REGION
    routeTableIdRef: {name: one}
    destinationCidrBlock: 192.168.0.0/16
    natGatewayIdRef: «{name: main}|»
    networkInterfaceIdRef: «|{name: side}»
---
apiVersion: ec2.aws.upbound.io/v1beta1
kind: RouteTableAssociation
metadata: {name: a}
spec:
  forProvider:
    region: REGION
    subnetIdRef: {name: a}
    routeTableIdRef: {name: «one|two»}
---
apiVersion: ec2.aws.upbound.io/v1beta1
kind: SecurityGroup
metadata: {name: web}
spec:
  forProvider:
    region: REGION
    vpcIdRef: {name: main}
    tags: «{Stage: one, Dropped: soon}|{Stage: two}»
---
apiVersion: ec2.aws.upbound.io/v1beta1
kind: SecurityGroup
metadata: {name: spare}
spec:
  forProvider:
    region: REGION
    vpcIdRef: {name: main}
---
apiVersion: ec2.aws.upbound.io/v1beta1
kind: SecurityGroupIngressRule
metadata: {name: web}
spec:
  forProvider:
    region: REGION
    securityGroupIdRef: {name: web}
    ipProtocol: tcp
    fromPort: 443
    toPort: 443
    cidrIpv4: 10.9.0.0/16
    description: «|changed»
    tags: «{Stage: one, Dropped: soon}|{Stage: two}»
---
apiVersion: ec2.aws.upbound.io/v1beta1
kind: SecurityGroupEgressRule
metadata: {name: web}
spec:
  forProvider:
    region: REGION
    securityGroupIdRef: {name: web}
    ipProtocol: tcp
    fromPort: 443
    toPort: 443
    cidrIpv4: 10.9.0.0/16
    description: «|changed»
    tags: «{Stage: one, Dropped: soon}|{Stage: two}»
---
apiVersion: ec2.aws.upbound.io/v1beta1
kind: NetworkInterface
metadata: {name: side}
spec:
  forProvider:
    region: REGION
    subnetIdRef: {name: a}
    description: «|changed»
    privateIps: «[10.0.1.10]|[10.0.1.10, 10.0.1.11]»
    securityGroupRefs: [{name: «web|spare»}]
    sourceDestCheck: «|false»
    tags: «{Stage: one, Dropped: soon}|{Stage: two}»
---
apiVersion: ec2.aws.upbound.io/v1beta1
kind: NetworkInterface
metadata: {name: other}
spec:
  forProvider:
    region: REGION
    subnetIdRef: {name: a}
    privateIps: [10.0.1.20]
---
apiVersion: ec2.aws.upbound.io/v1beta1
kind: EIP
metadata: {name: side}
spec:
  forProvider:
    region: REGION
    networkInterfaceRef: {name: «side|other»}
    associateWithPrivateIp: «10.0.1.10|10.0.1.20»
---
apiVersion: ec2.aws.upbound.io/v1beta1
kind: Instance
metadata: {name: one}
spec:
  forProvider:
    region: REGION
    ami: ami-0123456789abcdef0
    instanceType: t3.micro
    subnetIdRef: {name: a}
---
apiVersion: ec2.aws.upbound.io/v1beta1
kind: Instance
metadata: {name: two}
spec:
  forProvider:
    region: REGION
    ami: ami-0123456789abcdef0
    instanceType: t3.micro
    subnetIdRef: {name: a}
---
apiVersion: ec2.aws.upbound.io/v1beta1
kind: EIP
metadata: {name: host}
spec:
  forProvider:
    region: REGION
    instanceRef: {name: «one|two»}
