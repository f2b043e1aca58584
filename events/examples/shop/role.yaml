apiVersion: iam.aws.upbound.io/v1beta1
kind: Role
metadata:
  name: shop-server
spec:
  providerConfigRef:
    name: shop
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
  name: shop-server
spec:
  providerConfigRef:
    name: shop
  forProvider:
    roleRef:
      name: shop-server
