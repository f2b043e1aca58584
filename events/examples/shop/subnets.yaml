apiVersion: ec2.aws.upbound.io/v1beta1
kind: Subnet
metadata:
  name: shop-a
  labels:
    app: shop
spec:
  providerConfigRef:
    name: shop
  forProvider:
    region: us-east-1
    availabilityZone: us-east-1a
    cidrBlock: 10.30.1.0/24
    vpcIdRef:
      name: shop
---
apiVersion: ec2.aws.upbound.io/v1beta1
kind: Subnet
metadata:
  name: shop-b
  labels:
    app: shop
spec:
  providerConfigRef:
    name: shop
  forProvider:
    region: us-east-1
    availabilityZone: us-east-1b
    cidrBlock: 10.30.2.0/24
    vpcIdRef:
      name: shop
