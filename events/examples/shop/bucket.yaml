apiVersion: s3.aws.upbound.io/v1beta1
kind: Bucket
metadata:
  name: shop-example-files
spec:
  providerConfigRef:
    name: shop
  forProvider:
    region: us-east-1
    tags:
      app: shop
---
apiVersion: s3.aws.upbound.io/v1beta1
kind: BucketOwnershipControls
metadata:
  name: shop-files
spec:
  providerConfigRef:
    name: shop
  forProvider:
    region: us-east-1
    bucketRef:
      name: shop-example-files
    rule:
      - objectOwnership: BucketOwnerEnforced
