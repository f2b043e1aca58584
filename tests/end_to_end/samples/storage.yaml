apiVersion: s3.aws.upbound.io/v1beta1
kind: Bucket
metadata: {name: STACK-one}
spec:
  forProvider:
    region: REGION
    tags: «{Stage: one, Dropped: soon}|{Stage: two}»
---
apiVersion: s3.aws.upbound.io/v1beta1
kind: Bucket
metadata: {name: STACK-two}
spec:
  forProvider:
    region: REGION
---
apiVersion: s3.aws.upbound.io/v1beta1
kind: BucketOwnershipControls
metadata: {name: one}
spec:
  forProvider:
    region: REGION
    bucketRef: {name: STACK-one}
    rule: {objectOwnership: «ObjectWriter|BucketOwnerPreferred»}
---
apiVersion: s3.aws.upbound.io/v1beta1
kind: BucketPublicAccessBlock
metadata: {name: one}
spec:
  forProvider:
    region: REGION
    bucketRef: {name: STACK-one}
    blockPublicPolicy: false
---
apiVersion: s3.aws.upbound.io/v1beta1
kind: BucketPublicAccessBlock
metadata: {name: two}
spec:
  forProvider:
    region: REGION
    bucketRef: {name: STACK-two}
    blockPublicAcls: «true|false»
    blockPublicPolicy: «true|false»
    ignorePublicAcls: «true|false»
    restrictPublicBuckets: «true|false»
---
apiVersion: s3.aws.upbound.io/v1beta1
kind: BucketACL
metadata: {name: one}
spec:
  forProvider:
    region: REGION
    bucketRef: {name: STACK-one}
    acl: «private|public-read»
---
apiVersion: s3.aws.upbound.io/v1beta1
kind: BucketVersioning
metadata: {name: one}
spec:
  forProvider:
    region: REGION
    bucketRef: {name: STACK-one}
    versioningConfiguration: [{status: «Enabled|Suspended»}]
---
apiVersion: s3.aws.upbound.io/v1beta1
kind: BucketServerSideEncryptionConfiguration
metadata: {name: one}
spec:
  forProvider:
    region: REGION
    bucketRef: {name: STACK-one}
    rule: [{bucketKeyEnabled: «|true», applyServerSideEncryptionByDefault: [{sseAlgorithm: «AES256|"aws:kms"», kmsMasterKeyId: «|KEY_ARN»}]}]
---
apiVersion: s3.aws.upbound.io/v1beta1
kind: BucketPolicy
metadata: {name: one}
spec:
  forProvider:
    region: REGION
    bucketRef: {name: STACK-«one|one|two»}
    policy: '{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "s3:«GetObject|PutObject»", "Principal": {"AWS": "123456789012"}, "Resource": "arn:aws:s3:::STACK-«one|one|two»/*"}]}'
---
apiVersion: s3.aws.upbound.io/v1beta1
kind: BucketWebsiteConfiguration
metadata: {name: one}
spec:
  forProvider:
    region: REGION
    bucketRef: {name: STACK-«one|one|two»}
    indexDocument: «{suffix: index.html}|»
    errorDocument: «{key: error.html}|»
    routingRule: «[{condition: {keyPrefixEquals: old/}, redirect: {replaceKeyPrefixWith: new/}}]|»
    redirectAllRequestsTo: «|{hostName: example.com, protocol: https}»
---
apiVersion: sqs.aws.upbound.io/v1beta1
kind: Queue
metadata: {name: dead}
spec:
  forProvider:
    region: REGION
    name: STACK-dead
    sqsManagedSseEnabled: «true|false»
    redriveAllowPolicy: «|'{"redrivePermission": "allowAll"}'»
---
apiVersion: sqs.aws.upbound.io/v1beta1
kind: Queue
metadata: {name: work}
spec:
  writeConnectionSecretToRef: {namespace: default, name: «queue|queue|work»}
  forProvider:
    region: REGION
    name: STACK-work
    delaySeconds: «|90»
    kmsMasterKeyId: «|alias/aws/sqs»
    kmsDataKeyReusePeriodSeconds: «|600»
    maxMessageSize: «|2048»
    messageRetentionSeconds: «|86400»
    receiveWaitTimeSeconds: «|10»
    visibilityTimeoutSeconds: «|60»
    policy: «|'{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "sqs:SendMessage", "Resource": "*", "Principal": {"Service": "s3.amazonaws.com"}}]}'»
    redrivePolicy: «|'{"maxReceiveCount": 4, "deadLetterTargetArn": "arn:aws:sqs:REGION:123456789012:STACK-dead"}'»
    tags: «{Stage: one, Dropped: soon}|{Stage: two}»
---
apiVersion: sqs.aws.upbound.io/v1beta1
kind: Queue
metadata: {name: STACK-ordered}
spec:
  forProvider:
    region: REGION
    fifoQueue: true
    contentBasedDeduplication: «|true»
    deduplicationScope: «|messageGroup»
    fifoThroughputLimit: «|perMessageGroupId»
---
apiVersion: dynamodb.aws.upbound.io/v1beta2
kind: Table
metadata: {name: STACK-scores}
spec:
  forProvider:
    region: REGION
    hashKey: id
    attribute: «[{name: id, type: S}]|[{name: id, type: S}, {name: score, type: N}]»
    billingMode: «PAY_PER_REQUEST|PROVISIONED»
    readCapacity: «|5»
    writeCapacity: «|5»
    globalSecondaryIndex: «|[{name: by-score, hashKey: score, projectionType: ALL, readCapacity: 2, writeCapacity: 2}]»
    deletionProtectionEnabled: «|true|false»
    streamEnabled: «|true»
    streamViewType: «|NEW_IMAGE»
    tableClass: «|STANDARD_INFREQUENT_ACCESS»
    pointInTimeRecovery: «|{enabled: true}»
    serverSideEncryption: «|{enabled: true, kmsKeyArn: KEY_ARN}»
    ttl: «|{enabled: true, attributeName: expires}»
    tags: «{Stage: one, Dropped: soon}|{Stage: two}»
