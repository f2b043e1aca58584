# A management service in a VPC of its own: three zones and a bastion.
# On AWS, put in your own key, admin and address range.
apiVersion: multicloud.cluster.gke.io/v1
kind: AWSManagementService
metadata:
  name: management
spec:
  version: aws-1.14.1-gke.0
  region: us-east-1
  authentication:
    awsIAM:
      adminIdentityARNs:
        - arn:aws:iam::123456789012:role/platform-admin
  kmsKeyARN: alias/stackdrop-example
  databaseEncryption:
    kmsKeyARN: alias/stackdrop-example
  googleCloud:
    projectID: example-project
  dedicatedVPC:
    vpcCIDRBlock: 10.0.0.0/16
    availabilityZones: [us-east-1a, us-east-1b, us-east-1c]
    privateSubnetCIDRBlocks: [10.0.1.0/24, 10.0.2.0/24, 10.0.3.0/24]
    publicSubnetCIDRBlocks: [10.0.101.0/24, 10.0.102.0/24, 10.0.103.0/24]
  dataVolume:
    volumeType: gp3
    sizeGiB: 20
  bastionHost:
    allowedSSHCIDRBlocks: [198.51.100.0/24]
  tags:
    Team: platform
