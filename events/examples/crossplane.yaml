apiVersion: ec2.aws.upbound.io/v1beta1
kind: VPC
metadata:
  name: shop
spec:
  forProvider:
    region: us-east-1
    cidrBlock: 10.20.0.0/16
---
apiVersion: ec2.aws.upbound.io/v1beta1
kind: Subnet
metadata:
  name: shop-web
  labels:
    tier: web
spec:
  forProvider:
    region: us-east-1
    availabilityZone: us-east-1a
    cidrBlock: 10.20.1.0/24
    vpcIdRef:
      name: shop
---
apiVersion: iam.aws.upbound.io/v1beta1
kind: Role
metadata:
  name: shop-web
spec:
  forProvider:
    assumeRolePolicy: |
      {
        "Version": "2012-10-17",
        "Statement": [{"Effect": "Allow", "Principal": {"Service": "ec2.amazonaws.com"}, "Action": "sts:AssumeRole"}]
      }
---
apiVersion: iam.aws.upbound.io/v1beta1
kind: InstanceProfile
metadata:
  name: shop-web
spec:
  forProvider:
    roleRef:
      name: shop-web
---
apiVersion: opsworks.aws.upbound.io/v1beta1
kind: Stack
metadata:
  name: shop
spec:
  forProvider:
    region: us-east-1
    name: shop
    serviceRoleArnRef:
      name: shop-web
    defaultInstanceProfileArnRef:
      name: shop-web
    vpcIdRef:
      name: shop
    defaultSubnetIdSelector:
      matchLabels:
        tier: web
    customJson: '{"currency": "EUR"}'
