apiVersion: aws.upbound.io/v1beta1
kind: ProviderConfig
metadata:
  name: shop
spec:
  credentials:
    source: IRSA
