apiVersion: ec2.aws.upbound.io/v1beta1
kind: VPC
metadata:
  name: shop
spec:
  providerConfigRef:
    name: shop
  forProvider:
    region: us-east-1
    cidrBlock: 10.30.0.0/16
