apiVersion: ec2.aws.upbound.io/v1beta1
kind: Instance
metadata:
  name: shop
spec:
  providerConfigRef:
    name: shop
  forProvider:
    region: us-east-1
    ami: ami-0123456789abcdef0
    instanceType: t3.micro
    iamInstanceProfile: shop-server
    subnetIdRef:
      name: shop-a
    vpcSecurityGroupIdRefs:
      - name: shop
