apiVersion: iam.aws.upbound.io/v1beta1
kind: Role
metadata: {name: STACK}
spec:
  forProvider:
    path: «||/moved/»
    assumeRolePolicy: '{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"Service": "«ec2|lambda».amazonaws.com"}}]}'
    description: «|changed»
    maxSessionDuration: «|7200»
    permissionsBoundary: «|arn:aws:iam::aws:policy/ReadOnlyAccess»
    tags: «{Stage: one, Dropped: soon}|{Stage: two}»
---
apiVersion: iam.aws.upbound.io/v1beta1
kind: Role
metadata: {name: STACK-other}
spec:
  forProvider:
    assumeRolePolicy: '{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"Service": "ec2.amazonaws.com"}}]}'
---
apiVersion: iam.aws.upbound.io/v1beta1
kind: Policy
metadata: {name: STACK}
spec:
  forProvider:
    description: «||changed»
    policy: '{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "s3:«GetObject|PutObject»", "Resource": "*"}]}'
    tags: «{Stage: one, Dropped: soon}|{Stage: two}»
---
apiVersion: iam.aws.upbound.io/v1beta1
kind: RolePolicy
metadata: {name: inline}
spec:
  forProvider:
    roleRef: {name: STACK}
    policy: '{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "sqs:«SendMessage|ReceiveMessage»", "Resource": "*"}]}'
---
apiVersion: iam.aws.upbound.io/v1beta1
kind: RolePolicyAttachment
metadata: {name: attached}
spec:
  forProvider:
    roleRef: {name: STACK}
    policyArnRef: {name: STACK}
---
apiVersion: iam.aws.upbound.io/v1beta1
kind: InstanceProfile
metadata: {name: STACK}
spec:
  forProvider:
    path: «||/moved/»
    roleRef: {name: «STACK|STACK-other»}
    tags: «{Stage: one, Dropped: soon}|{Stage: two}»
---
apiVersion: kms.aws.upbound.io/v1beta1
kind: Key
metadata: {name: one}
spec:
  forProvider:
    region: REGION
    description: «|changed»
    enableKeyRotation: «|true»
    rotationPeriodInDays: «|90»
    deletionWindowInDays: 7
    policy: '{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "kms:*", "Resource": "*", "Sid": "«one|two»", "Principal": {"AWS": "123456789012"}}]}'
    tags: «{Stage: one, Dropped: soon}|{Stage: two}»
---
apiVersion: kms.aws.upbound.io/v1beta1
kind: Key
metadata: {name: two}
spec:
  forProvider:
    region: REGION
    isEnabled: «|false»
---
apiVersion: kms.aws.upbound.io/v1beta1
kind: Alias
metadata: {name: STACK-«a|a|b»}
spec:
  forProvider:
    region: REGION
    targetKeyIdRef: {name: «one|two»}
---
apiVersion: opsworks.aws.upbound.io/v1beta2
kind: Stack
metadata: {name: «ops|ops|other»}
spec:
  forProvider:
    region: REGION
    name: web
    serviceRoleArnRef: {name: STACK-other}
    defaultInstanceProfileArnRef: {name: STACK}
    hostnameTheme: «|Planets_and_Moons»
    tags: «{Stage: one, Dropped: soon}|{Stage: two}»
