apiVersion: ec2.aws.upbound.io/v1beta1
kind: VPC
metadata: {name: main}
spec:
  forProvider:
    region: REGION
    cidrBlock: 10.0.0.0/16
---
apiVersion: ec2.aws.upbound.io/v1beta1
kind: InternetGateway
metadata: {name: main}
spec:
  forProvider:
    region: REGION
    vpcIdRef: {name: main}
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
apiVersion: elbv2.aws.upbound.io/v1beta1
kind: LBTargetGroup
metadata: {name: one}
spec:
  forProvider:
    region: REGION
    vpcIdRef: {name: main}
    port: 80
    protocol: HTTP
---
apiVersion: elbv2.aws.upbound.io/v1beta1
kind: LBTargetGroup
metadata: {name: two}
spec:
  forProvider:
    region: REGION
    vpcIdRef: {name: main}
    port: 80
    protocol: HTTP
---
apiVersion: elbv2.aws.upbound.io/v1beta2
kind: LB
metadata: {name: app}
spec:
  forProvider:
    region: REGION
    name: STACK-«a|a|b»
    subnetRefs: [{name: a}, {name: «b|c»}]
    securityGroupRefs: [{name: «one|two»}]
    ipAddressType: «|dualstack»
    accessLogs: «|{bucket: logs, prefix: access, enabled: true}»
    connectionLogs: «|{bucket: logs, enabled: true}»
    clientKeepAlive: «|600»
    desyncMitigationMode: «|strictest»
    dropInvalidHeaderFields: «|true»
    enableDeletionProtection: «|true|false»
    enableHttp2: «|false»
    enableTlsVersionAndCipherSuiteHeaders: «|true»
    enableWafFailOpen: «|true»
    enableXffClientPort: «|true»
    enableZonalShift: «|true»
    idleTimeout: «|120»
    preserveHostHeader: «|true»
    xffHeaderProcessingMode: «|remove»
    tags: «{Stage: one, Dropped: soon}|{Stage: two}»
---
apiVersion: elbv2.aws.upbound.io/v1beta2
kind: LB
metadata: {name: net}
spec:
  forProvider:
    region: REGION
    loadBalancerType: network
    internal: true
    subnetRefs: [{name: a}]
    enableCrossZoneLoadBalancing: «|true»
    dnsRecordClientRoutingPolicy: «|availability_zone_affinity»
---
apiVersion: elbv2.aws.upbound.io/v1beta2
kind: LBTargetGroup
metadata: {name: tuned}
spec:
  forProvider:
    region: REGION
    vpcIdRef: {name: main}
    port: «80|80|81»
    protocol: HTTP
    healthCheck: {path: «/|/health», interval: «30|10», timeout: 5, matcher: «200|200-299»}
    stickiness: «|{enabled: true, type: lb_cookie, cookieDuration: 600}»
    deregistrationDelay: «|"30"»
    loadBalancingAlgorithmType: «|least_outstanding_requests»
    loadBalancingAnomalyMitigation: «|"on"»
    loadBalancingCrossZoneEnabled: «|"false"»
    slowStart: «|60»
    tags: «{Stage: one, Dropped: soon}|{Stage: two}»
---
apiVersion: elbv2.aws.upbound.io/v1beta2
kind: LBTargetGroup
metadata: {name: tcp}
spec:
  forProvider:
    region: REGION
    vpcIdRef: {name: main}
    port: 443
    protocol: TCP
    connectionTermination: «false|true»
    preserveClientIp: «"true"|"false"»
    proxyProtocolV2: «|true»
---
apiVersion: elbv2.aws.upbound.io/v1beta2
kind: LBTargetGroup
metadata: {name: function}
spec:
  forProvider:
    region: REGION
    targetType: lambda
    lambdaMultiValueHeadersEnabled: «|true»
---
apiVersion: elbv2.aws.upbound.io/v1beta2
kind: LBListener
metadata: {name: web}
spec:
  forProvider:
    region: REGION
    loadBalancerArnRef: {name: app}
    port: «80|8080»
    defaultAction:
    - type: forward
      targetGroupArnRef: «{name: one}|»
      forward: «|{targetGroup: [{arnRef: {name: one}, weight: 9}, {arnRef: {name: two}}], stickiness: {enabled: true, duration: 60}}»
    tags: «{Stage: one, Dropped: soon}|{Stage: two}»
---
apiVersion: elbv2.aws.upbound.io/v1beta2
kind: LBListener
metadata: {name: secure}
spec:
  forProvider:
    region: REGION
    loadBalancerArnRef: {name: app}
    port: 443
    protocol: «HTTP|HTTPS»
    certificateArn: «|arn:aws:acm:REGION:123456789012:certificate/one»
    sslPolicy: «|ELBSecurityPolicy-TLS13-1-2-2021-06»
    mutualAuthentication: «|{mode: passthrough}»
    defaultAction:
    - «{type: redirect, redirect: {port: "8443", statusCode: HTTP_301}}|{type: fixed-response, fixedResponse: {contentType: text/plain, messageBody: hello}}»
---
apiVersion: elbv2.aws.upbound.io/v1beta2
kind: LBListener
metadata: {name: login}
spec:
  forProvider:
    region: REGION
    loadBalancerArnRef: {name: app}
    port: 8443
    certificateArn: arn:aws:acm:REGION:123456789012:certificate/one
    defaultAction:
    - {order: 2, type: forward, targetGroupArnRef: {name: two}}
    - order: 1
      type: authenticate-oidc
      authenticateOidc:
        issuer: https://login.example.com
        authorizationEndpoint: https://login.example.com/authorize
        tokenEndpoint: https://login.example.com/token
        userInfoEndpoint: https://login.example.com/user
        clientId: web
        clientSecretSecretRef: {namespace: default, name: login, key: «one|two»}
---
apiVersion: elbv2.aws.upbound.io/v1beta2
kind: LBListener
metadata: {name: tls}
spec:
  forProvider:
    region: REGION
    loadBalancerArnRef: {name: net}
    port: 443
    protocol: TLS
    certificateArn: arn:aws:acm:REGION:123456789012:certificate/one
    alpnPolicy: «|HTTP2Preferred»
    defaultAction: [{type: forward, targetGroupArnRef: {name: tcp}}]
