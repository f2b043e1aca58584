apiVersion: v1
kind: Secret
metadata:
  name: database-login
  namespace: shop
stringData:
  password: example-Passw0rd
