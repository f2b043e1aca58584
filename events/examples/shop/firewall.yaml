apiVersion: ec2.aws.upbound.io/v1beta1
kind: SecurityGroup
metadata:
  name: shop
spec:
  providerConfigRef:
    name: shop
  forProvider:
    region: us-east-1
    vpcIdRef:
      name: shop
---
apiVersion: ec2.aws.upbound.io/v1beta1
kind: SecurityGroupIngressRule
metadata:
  name: shop-postgres
spec:
  providerConfigRef:
    name: shop
  forProvider:
    region: us-east-1
    ipProtocol: tcp
    fromPort: 5432
    toPort: 5432
    cidrIpv4: 10.30.0.0/16
    securityGroupIdRef:
      name: shop
