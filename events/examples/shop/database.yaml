apiVersion: rds.aws.upbound.io/v1beta1
kind: SubnetGroup
metadata:
  name: shop
spec:
  providerConfigRef:
    name: shop
  forProvider:
    region: us-east-1
    subnetIdSelector:
      matchLabels:
        app: shop
---
apiVersion: rds.aws.upbound.io/v1beta1
kind: Instance
metadata:
  name: shop
spec:
  providerConfigRef:
    name: shop
  forProvider:
    region: us-east-1
    engine: postgres
    instanceClass: db.t3.micro
    allocatedStorage: 20
    username: shop
    passwordSecretRef:
      namespace: shop
      name: database-login
      key: password
    skipFinalSnapshot: true
    dbSubnetGroupNameRef:
      name: shop
    vpcSecurityGroupIdRefs:
      - name: shop
  writeConnectionSecretToRef:
    namespace: shop
    name: database
