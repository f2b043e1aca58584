AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: stackdrop - drop a config file in a bucket and get the infrastructure it describes

Metadata:
  # It splits the empty default of TeamRoles, although a condition then leaves that statement out.
  cfn-lint: {config: {ignore_checks: [W1033]}}

Parameters:
  BucketName:
    Type: String
    Description: The bucket that stack files are uploaded to
    AllowedPattern: "[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]"
  CodeBucket:
    Type: String
    Description: The bucket that holds the function zip
  CodeKey:
    Type: String
    Description: The key of the function zip
  Architecture:
    Type: String
    Default: x86_64
    AllowedValues: [x86_64, arm64]
  DriftSchedule:
    Type: String
    Default: rate(15 minutes)
    Description: How often every stack is checked for drift
  LogRetentionDays:
    Type: Number
    Default: 30
  AllowedBoundaries:
    Type: String
    Default: ""
    Description: ARNs, with commas between, of the permissions boundaries that a file may name in place of ours
  FunctionBoundary:
    Type: String
    Default: ""
    Description: The ARN of a permissions boundary for stackdrop's own roles
  Teams:
    Type: String
    Default: "{}"
    Description: JSON that maps key prefixes to roles and provider configs
  TeamRoles:
    Type: String
    Default: ""
    Description: Each role in Teams, with commas between
  TeamReadRoles:
    Type: String
    Default: ""
    Description: Each readRole in Teams, with commas between

Conditions:
  HasTeams: !Not [!Equals [!Ref TeamRoles, ""]]
  HasFunctionBoundary: !Not [!Equals [!Ref FunctionBoundary, ""]]

Globals:
  Function:
    Runtime: provided.al2023
    Architectures: [!Ref Architecture]
    CodeUri: {Bucket: !Ref CodeBucket, Key: !Ref CodeKey}
    MemorySize: 512
    PermissionsBoundary: !If [HasFunctionBoundary, !Ref FunctionBoundary, !Ref AWS::NoValue]
    Environment:
      Variables:
        STACKDROP_PARTITION: !Ref AWS::Partition
        STACKDROP_ACCOUNT: !Ref AWS::AccountId
        STACKDROP_REGION: !Ref AWS::Region
        STACKDROP_BUCKET: !Ref BucketName
        STACKDROP_TABLE: !Ref Table
        STACKDROP_BUS: !Ref Bus
        STACKDROP_INTAKEQUEUE: !Ref IntakeQueue
        STACKDROP_STEPQUEUE: !Ref StepQueue
        STACKDROP_DEADLETTERQUEUE: !Ref DeadLetterQueue
        STACKDROP_BOUNDARIES: !Sub ${BoundaryPolicy},${AllowedBoundaries}
        STACKDROP_TEAMS: !Ref Teams

Resources:
  # State

  Bucket:
    Type: AWS::S3::Bucket
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    DependsOn: IntakeQueuePolicy
    Properties:
      BucketName: !Ref BucketName
      VersioningConfiguration: {Status: Enabled}
      OwnershipControls:
        Rules: [{ObjectOwnership: BucketOwnerEnforced}]
      PublicAccessBlockConfiguration:
        BlockPublicAcls: true
        BlockPublicPolicy: true
        IgnorePublicAcls: true
        RestrictPublicBuckets: true
      BucketEncryption:
        ServerSideEncryptionConfiguration:
          - ServerSideEncryptionByDefault: {SSEAlgorithm: AES256}
      LifecycleConfiguration:
        Rules:
          - Id: old-statuses
            Status: Enabled
            Prefix: status/
            NoncurrentVersionExpiration: {NoncurrentDays: 1}
      NotificationConfiguration:
        QueueConfigurations:
          - Event: s3:ObjectCreated:*
            Queue: !GetAtt IntakeQueue.Arn
            Filter: {S3Key: {Rules: [{Name: prefix, Value: stacks/}]}}
          - Event: s3:ObjectCreated:*
            Queue: !GetAtt IntakeQueue.Arn
            Filter: {S3Key: {Rules: [{Name: prefix, Value: approvals/}]}}

  BucketPolicy:
    Type: AWS::S3::BucketPolicy
    Properties:
      Bucket: !Ref Bucket
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Sid: TlsOnly
            Effect: Deny
            Principal: "*"
            Action: s3:*
            Resource: [!GetAtt Bucket.Arn, !Sub "${Bucket.Arn}/*"]
            Condition: {Bool: {aws:SecureTransport: "false"}}
          - Sid: OnlyFunctionsWriteState
            Effect: Deny
            Principal: "*"
            Action: [s3:DeleteObject, s3:DeleteObjectVersion, s3:PutObject]
            Resource:
              - !Sub ${Bucket.Arn}/bootstrap/*
              - !Sub ${Bucket.Arn}/exports/*
              - !Sub ${Bucket.Arn}/revisions/*
              - !Sub ${Bucket.Arn}/status/*
            Condition:
              ArnNotLike: {aws:PrincipalArn: !Sub "arn:${AWS::Partition}:iam::${AWS::AccountId}:role/stackdrop-*"}
          - Sid: FunctionsNeitherUploadNorApprove
            Effect: Deny
            Principal: "*"
            Action: [s3:DeleteObject, s3:DeleteObjectVersion, s3:PutObject]
            Resource: [!Sub "${Bucket.Arn}/approvals/*", !Sub "${Bucket.Arn}/stacks/*"]
            Condition:
              ArnLike: {aws:PrincipalArn: !Sub "arn:${AWS::Partition}:iam::${AWS::AccountId}:role/stackdrop-*Function*"}
          # An installation in another region does not know this bucket's name, so its step function's
          # policies and its boundary cannot leave the bucket out. These two statements do.
          - Sid: FunctionsDoNotReconfigure
            Effect: Deny
            Principal: "*"
            NotAction: [s3:Get*, s3:List*]
            Resource: !GetAtt Bucket.Arn
            Condition:
              ArnLike: {aws:PrincipalArn: !Sub "arn:${AWS::Partition}:iam::${AWS::AccountId}:role/stackdrop-*Function*"}
          - Sid: StacksRolesOnlyReadConfigs
            Effect: Deny
            Principal: "*"
            Action: s3:*
            Resource:
              - !GetAtt Bucket.Arn
              - !Sub ${Bucket.Arn}/approvals/*
              - !Sub ${Bucket.Arn}/exports/*
              - !Sub ${Bucket.Arn}/revisions/*
              - !Sub ${Bucket.Arn}/stacks/*
              - !Sub ${Bucket.Arn}/status/*
            Condition: {"Null": {"aws:PrincipalTag/stackdrop:stack": "false"}}

  Table:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      TableName: stackdrop
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions:
        - {AttributeName: pk, AttributeType: S}
        - {AttributeName: sk, AttributeType: S}
      KeySchema:
        - {AttributeName: pk, KeyType: HASH}
        - {AttributeName: sk, KeyType: RANGE}
      PointInTimeRecoverySpecification: {PointInTimeRecoveryEnabled: true}
      TimeToLiveSpecification: {AttributeName: expires, Enabled: true}

  # Messages

  DeadLetterQueue:
    Type: AWS::SQS::Queue
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      MessageRetentionPeriod: 1209600
      VisibilityTimeout: 120
      SqsManagedSseEnabled: true
      # These two queues refer to this one, so they have fixed names, and are not referred to here.
      RedriveAllowPolicy:
        redrivePermission: byQueue
        sourceQueueArns:
          - !Sub arn:${AWS::Partition}:sqs:${AWS::Region}:${AWS::AccountId}:stackdrop-IntakeQueue
          - !Sub arn:${AWS::Partition}:sqs:${AWS::Region}:${AWS::AccountId}:stackdrop-StepQueue

  DeadLetterQueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [!Ref DeadLetterQueue]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: events.amazonaws.com}
            Action: sqs:SendMessage
            Resource: !GetAtt DeadLetterQueue.Arn
            # The rules that SAM makes of the rollback function's events.
            Condition:
              ArnEquals:
                aws:SourceArn: [!GetAtt RollbackFunctionAlarms.Arn, !GetAtt RollbackFunctionRequests.Arn]

  # A visibility timeout is how long a killed function's work waits, so each is kept near its
  # function's timeout. The step queue's also outlasts a step's lease.
  IntakeQueue:
    Type: AWS::SQS::Queue
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      QueueName: stackdrop-IntakeQueue
      VisibilityTimeout: 100
      SqsManagedSseEnabled: true
      RedriveAllowPolicy: {redrivePermission: denyAll}
      RedrivePolicy: {deadLetterTargetArn: !GetAtt DeadLetterQueue.Arn, maxReceiveCount: 5}

  IntakeQueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [!Ref IntakeQueue]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: s3.amazonaws.com}
            Action: sqs:SendMessage
            Resource: !GetAtt IntakeQueue.Arn
            Condition:
              ArnEquals: {aws:SourceArn: !Sub "arn:${AWS::Partition}:s3:::${BucketName}"}
              StringEquals: {aws:SourceAccount: !Ref AWS::AccountId}

  StepQueue:
    Type: AWS::SQS::Queue
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      QueueName: stackdrop-StepQueue
      VisibilityTimeout: 45
      SqsManagedSseEnabled: true
      RedriveAllowPolicy: {redrivePermission: denyAll}
      RedrivePolicy: {deadLetterTargetArn: !GetAtt DeadLetterQueue.Arn, maxReceiveCount: 5}

  Bus:
    Type: AWS::Events::EventBus
    Properties:
      Name: stackdrop

  DeadLetterAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: stackdrop-dead-letters
      AlarmDescription: A message kept failing. The stack's status names it, and the functions' logs give the error.
      # The sweep empties the queue each minute, so its depth would show nothing.
      Namespace: AWS/SQS
      MetricName: NumberOfMessagesReceived
      Dimensions: [{Name: QueueName, Value: !GetAtt DeadLetterQueue.QueueName}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      Threshold: 0
      ComparisonOperator: GreaterThanThreshold
      TreatMissingData: notBreaching

  StuckAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: stackdrop-stuck-stacks
      AlarmDescription: An undo or a destroy could not finish. `stackdrop list` shows the stack, and its status says what to do.
      Namespace: stackdrop
      MetricName: StuckStacks
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      Threshold: 0
      ComparisonOperator: GreaterThanThreshold
      TreatMissingData: notBreaching

  # Functions

  Logs:
    Type: AWS::Logs::LogGroup
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  # The two functions that read queues also write to them, in chains longer than the 16 invocations
  # at which Lambda's recursion detection would stop them. Every wait has a bound of its own.
  # SAM lets a function with an SQS event read every queue, so each is denied all but its own.
  IntakeFunction:
    Type: AWS::Serverless::Function
    Properties:
      Handler: intake
      Timeout: 90
      RecursiveLoop: Allow
      LoggingConfig: {LogGroup: !Ref Logs}
      Policies:
        - !Ref StatePolicy
        - !Ref ReadCloudPolicy
        - Statement:
            - Effect: Deny
              Action: [sqs:DeleteMessage, sqs:ReceiveMessage]
              NotResource: !GetAtt IntakeQueue.Arn
      Events:
        Queue:
          Type: SQS
          Properties:
            Queue: !GetAtt IntakeQueue.Arn
            BatchSize: 5
            FunctionResponseTypes: [ReportBatchItemFailures]

  StepFunction:
    Type: AWS::Serverless::Function
    Properties:
      Handler: step
      Timeout: 30
      RecursiveLoop: Allow
      LoggingConfig: {LogGroup: !Ref Logs}
      Policies:
        - !Ref StatePolicy
        - !Ref ReadCloudPolicy
        - !Ref ChangeComputePolicy
        - !Ref ChangeDataPolicy
        - !Ref ChangeAccessPolicy
        - Statement:
            - Effect: Deny
              Action: [sqs:DeleteMessage, sqs:ReceiveMessage]
              NotResource: !GetAtt StepQueue.Arn
      Events:
        Queue:
          Type: SQS
          Properties:
            Queue: !GetAtt StepQueue.Arn
            BatchSize: 10
            FunctionResponseTypes: [ReportBatchItemFailures]

  RollbackFunction:
    Type: AWS::Serverless::Function
    Properties:
      Handler: rollback
      Timeout: 90
      LoggingConfig: {LogGroup: !Ref Logs}
      Policies: [!Ref StatePolicy, !Ref ReadCloudPolicy]
      DeadLetterQueue: {Type: SQS, TargetArn: !GetAtt DeadLetterQueue.Arn}
      Events:
        Requests:
          Type: EventBridgeRule
          Properties:
            EventBusName: !Ref Bus
            Pattern: {source: [stackdrop.request, {prefix: stackdrop.request.}]}
            DeadLetterConfig: {Arn: !GetAtt DeadLetterQueue.Arn}
        Alarms:
          Type: EventBridgeRule
          Properties:
            Pattern:
              source: [aws.cloudwatch]
              detail-type: [CloudWatch Alarm State Change]
              detail: {state: {value: [ALARM]}}
            DeadLetterConfig: {Arn: !GetAtt DeadLetterQueue.Arn}

  DriftFunction:
    Type: AWS::Serverless::Function
    Properties:
      Handler: drift
      Timeout: 90
      MemorySize: 256
      LoggingConfig: {LogGroup: !Ref Logs}
      Policies: [!Ref StatePolicy, !Ref ReadCloudPolicy]
      Events:
        Schedule:
          Type: Schedule
          Properties:
            Schedule: !Ref DriftSchedule
        Checks:
          Type: EventBridgeRule
          Properties:
            EventBusName: !Ref Bus
            Pattern: {source: [stackdrop.schedule]}

  SweepFunction:
    Type: AWS::Serverless::Function
    Properties:
      Handler: sweep
      Timeout: 50
      MemorySize: 256
      LoggingConfig: {LogGroup: !Ref Logs}
      Policies:
        - !Ref StatePolicy
        - Statement:
            - Effect: Allow
              Action: [sqs:ReceiveMessage, sqs:DeleteMessage]
              Resource: !GetAtt DeadLetterQueue.Arn
      Events:
        Schedule:
          Type: Schedule
          Properties:
            Schedule: rate(1 minute)

  # Permissions

  StatePolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: stackdrop's own table, bucket, queues and bus
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [dynamodb:BatchGetItem, dynamodb:DeleteItem, dynamodb:PutItem, dynamodb:Query]
            Resource: !GetAtt Table.Arn
          # Without ListBucket, S3 says "forbidden" of a missing key.
          - Effect: Allow
            Action: [s3:GetObject, s3:GetObjectVersion, s3:ListBucket]
            Resource:
              - !Sub arn:${AWS::Partition}:s3:::${BucketName}
              - !Sub arn:${AWS::Partition}:s3:::${BucketName}/*
          - Effect: Allow
            Action: s3:PutObject
            Resource:
              - !Sub arn:${AWS::Partition}:s3:::${BucketName}/status/*
              - !Sub arn:${AWS::Partition}:s3:::${BucketName}/revisions/*
              - !Sub arn:${AWS::Partition}:s3:::${BucketName}/exports/*
          - Effect: Allow
            Action: sqs:SendMessage
            Resource: [!GetAtt IntakeQueue.Arn, !GetAtt StepQueue.Arn]
          - Effect: Allow
            Action: events:PutEvents
            Resource: !GetAtt Bus.Arn
          # SAM lets every function write to every log group.
          - Effect: Deny
            Action: logs:*
            NotResource: !Sub arn:${AWS::Partition}:logs:${AWS::Region}:${AWS::AccountId}:log-group:${Logs}*

  ReadCloudPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: What plans and drift checks read
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action:
              - autoscaling:DescribeAutoScalingGroups
              - autoscaling:DescribeInstanceRefreshes
              - autoscaling:DescribeScalingActivities
              - dynamodb:DescribeContinuousBackups
              - dynamodb:DescribeTable
              - dynamodb:DescribeTimeToLive
              - dynamodb:ListTagsOfResource
              - ec2:DescribeAddresses
              - ec2:DescribeAvailabilityZones
              - ec2:DescribeIamInstanceProfileAssociations
              - ec2:DescribeImages
              - ec2:DescribeInstanceAttribute
              - ec2:DescribeInstanceCreditSpecifications
              - ec2:DescribeInstanceTypes
              - ec2:DescribeInstances
              - ec2:DescribeInternetGateways
              - ec2:DescribeKeyPairs
              - ec2:DescribeLaunchTemplateVersions
              - ec2:DescribeLaunchTemplates
              - ec2:DescribeNatGateways
              - ec2:DescribeNetworkInterfaces
              - ec2:DescribeRegions
              - ec2:DescribeRouteTables
              - ec2:DescribeSecurityGroupRules
              - ec2:DescribeSecurityGroups
              - ec2:DescribeSnapshots
              - ec2:DescribeSubnets
              - ec2:DescribeVolumes
              - ec2:DescribeVpcAttribute
              - ec2:DescribeVpcs
              - elasticloadbalancing:DescribeListeners
              - elasticloadbalancing:DescribeLoadBalancerAttributes
              - elasticloadbalancing:DescribeLoadBalancers
              - elasticloadbalancing:DescribeRules
              - elasticloadbalancing:DescribeTags
              - elasticloadbalancing:DescribeTargetGroupAttributes
              - elasticloadbalancing:DescribeTargetGroups
              - iam:GetInstanceProfile
              - iam:GetPolicy
              - iam:GetPolicyVersion
              - iam:GetRole
              - iam:GetRolePolicy
              - iam:ListAttachedRolePolicies
              - iam:ListPolicyVersions
              - iam:ListRolePolicies
              - iam:ListRoles
              - kms:DescribeKey
              - kms:GetKeyPolicy
              - kms:GetKeyRotationStatus
              - kms:ListAliases
              - kms:ListKeys
              - kms:ListResourceTags
              - rds:DescribeDBInstances
              - rds:DescribeDBSubnetGroups
              - rds:ListTagsForResource
              - resource-groups:GetGroup
              - resource-groups:GetGroupQuery
              - resource-groups:GetTags
              - s3:GetBucketAcl
              - s3:GetBucketObjectLockConfiguration
              - s3:GetBucketOwnershipControls
              - s3:GetBucketPolicy
              - s3:GetBucketPublicAccessBlock
              - s3:GetBucketTagging
              - s3:GetBucketVersioning
              - s3:GetBucketWebsite
              - s3:GetEncryptionConfiguration
              - s3:ListBucket
              - s3:ListBucketVersions
              - sqs:GetQueueAttributes
              - sqs:GetQueueUrl
              - sqs:ListQueueTags
            Resource: "*"
          # Whether a table is empty. No item is returned.
          - Effect: Allow
            Action: dynamodb:Scan
            Resource: "*"
            Condition: {StringEquals: {dynamodb:Select: COUNT}}
          - Effect: Allow
            Action: s3:GetObject
            Resource: !Sub arn:${AWS::Partition}:s3:::*/bootstrap/*
          - Effect: Allow
            Action: secretsmanager:DescribeSecret
            Resource: !Sub arn:${AWS::Partition}:secretsmanager:*:${AWS::AccountId}:secret:stackdrop/*
          # Reading Alibaba Cloud takes its key.
          - Effect: Allow
            Action: secretsmanager:GetSecretValue
            Resource:
              - !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:stackdrop/alibaba-??????
              - !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:stackdrop/*/alibaba-??????
          - Effect: Allow
            Action: [ssm:GetParameter, ssm:ListTagsForResource]
            Resource:
              - !Sub arn:${AWS::Partition}:ssm:*::parameter/aws/service/*
              - !Sub arn:${AWS::Partition}:ssm:*:${AWS::AccountId}:parameter/stackdrop/*
          - !If
            - HasTeams
            - {Effect: Allow, Action: sts:AssumeRole, Resource: !Split [",", !Ref TeamReadRoles]}
            - !Ref AWS::NoValue

  ChangeComputePolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: The networks, hosts and balancers that the step function changes
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action:
              - autoscaling:AttachLoadBalancerTargetGroups
              - autoscaling:CancelInstanceRefresh
              - autoscaling:CreateAutoScalingGroup
              - autoscaling:CreateOrUpdateTags
              - autoscaling:DeleteAutoScalingGroup
              - autoscaling:DeleteTags
              - autoscaling:DetachLoadBalancerTargetGroups
              - autoscaling:DisableMetricsCollection
              - autoscaling:EnableMetricsCollection
              - autoscaling:ResumeProcesses
              - autoscaling:StartInstanceRefresh
              - autoscaling:SuspendProcesses
              - autoscaling:UpdateAutoScalingGroup
              - ec2:AllocateAddress
              - ec2:AssignPrivateIpAddresses
              - ec2:AssociateAddress
              - ec2:AssociateIamInstanceProfile
              - ec2:AssociateRouteTable
              - ec2:AssociateSubnetCidrBlock
              - ec2:AssociateVpcCidrBlock
              - ec2:AttachInternetGateway
              - ec2:AuthorizeSecurityGroupEgress
              - ec2:AuthorizeSecurityGroupIngress
              - ec2:CreateInternetGateway
              - ec2:CreateLaunchTemplate
              - ec2:CreateLaunchTemplateVersion
              - ec2:CreateNatGateway
              - ec2:CreateNetworkInterface
              - ec2:CreateRoute
              - ec2:CreateRouteTable
              - ec2:CreateSecurityGroup
              - ec2:CreateSnapshot
              - ec2:CreateSubnet
              - ec2:CreateTags
              - ec2:CreateVolume
              - ec2:CreateVpc
              - ec2:DeleteInternetGateway
              - ec2:DeleteKeyPair
              - ec2:DeleteLaunchTemplate
              - ec2:DeleteNatGateway
              - ec2:DeleteNetworkInterface
              - ec2:DeleteRoute
              - ec2:DeleteRouteTable
              - ec2:DeleteSecurityGroup
              - ec2:DeleteSubnet
              - ec2:DeleteTags
              - ec2:DeleteVolume
              - ec2:DeleteVpc
              - ec2:DetachInternetGateway
              - ec2:DisassociateAddress
              - ec2:DisassociateIamInstanceProfile
              - ec2:DisassociateRouteTable
              - ec2:DisassociateSubnetCidrBlock
              - ec2:DisassociateVpcCidrBlock
              - ec2:ImportKeyPair
              - ec2:ModifyInstanceAttribute
              - ec2:ModifyInstanceCreditSpecification
              - ec2:ModifyInstanceMaintenanceOptions
              - ec2:ModifyInstanceMetadataOptions
              - ec2:ModifyLaunchTemplate
              - ec2:ModifyNetworkInterfaceAttribute
              - ec2:ModifySecurityGroupRules
              - ec2:ModifySubnetAttribute
              - ec2:ModifyVolume
              - ec2:ModifyVpcAttribute
              - ec2:MonitorInstances
              - ec2:ReleaseAddress
              - ec2:ReplaceIamInstanceProfileAssociation
              - ec2:ReplaceRoute
              - ec2:ReplaceRouteTableAssociation
              - ec2:RevokeSecurityGroupEgress
              - ec2:RevokeSecurityGroupIngress
              - ec2:RunInstances
              - ec2:StartInstances
              - ec2:StopInstances
              - ec2:TerminateInstances
              - ec2:UnassignPrivateIpAddresses
              - ec2:UnmonitorInstances
              - elasticloadbalancing:AddTags
              - elasticloadbalancing:CreateListener
              - elasticloadbalancing:CreateLoadBalancer
              - elasticloadbalancing:CreateTargetGroup
              - elasticloadbalancing:DeleteListener
              - elasticloadbalancing:DeleteLoadBalancer
              - elasticloadbalancing:DeleteTargetGroup
              - elasticloadbalancing:ModifyListener
              - elasticloadbalancing:ModifyLoadBalancerAttributes
              - elasticloadbalancing:ModifyTargetGroup
              - elasticloadbalancing:ModifyTargetGroupAttributes
              - elasticloadbalancing:RemoveTags
              - elasticloadbalancing:SetIpAddressType
              - elasticloadbalancing:SetSecurityGroups
              - elasticloadbalancing:SetSubnets
            Resource: "*"
          # Load balancers make these calls with the caller's permissions.
          - Effect: Allow
            Action:
              - cognito-idp:DescribeUserPoolClient
              - ec2:DescribeAccountAttributes
              - ec2:GetSecurityGroupsForVpc
            Resource: "*"

  ChangeDataPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: The stores, keys and secrets that the step function changes
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          # Everything but an installation's own, in any region.
          - Effect: Allow
            Action:
              - dynamodb:CreateTable
              - dynamodb:DeleteTable
              - dynamodb:TagResource
              - dynamodb:UntagResource
              - dynamodb:UpdateContinuousBackups
              - dynamodb:UpdateTable
              - dynamodb:UpdateTimeToLive
              - s3:CreateBucket
              - s3:DeleteBucket
              - s3:DeleteBucketPolicy
              - s3:DeleteBucketWebsite
              - s3:PutBucketAcl
              - s3:PutBucketObjectLockConfiguration
              - s3:PutBucketOwnershipControls
              - s3:PutBucketPolicy
              - s3:PutBucketPublicAccessBlock
              - s3:PutBucketTagging
              - s3:PutBucketVersioning
              - s3:PutBucketWebsite
              - s3:PutEncryptionConfiguration
              - s3:TagResource
              - sqs:CreateQueue
              - sqs:DeleteQueue
              - sqs:SetQueueAttributes
              - sqs:TagQueue
              - sqs:UntagQueue
            NotResource:
              - !Sub arn:${AWS::Partition}:dynamodb:*:${AWS::AccountId}:table/stackdrop
              - !Sub arn:${AWS::Partition}:s3:::${BucketName}
              - !Sub arn:${AWS::Partition}:s3:::stackdrop-code-*
              - !Sub arn:${AWS::Partition}:sqs:*:${AWS::AccountId}:stackdrop-*
          - Effect: Allow
            Action:
              - kms:CreateAlias
              - kms:CreateKey
              - kms:DeleteAlias
              - kms:DisableKey
              - kms:DisableKeyRotation
              - kms:EnableKey
              - kms:EnableKeyRotation
              - kms:PutKeyPolicy
              - kms:ScheduleKeyDeletion
              - kms:TagResource
              - kms:UntagResource
              - kms:UpdateAlias
              - kms:UpdateKeyDescription
              - rds:AddTagsToResource
              - rds:CreateDBInstance
              - rds:CreateDBInstanceReadReplica
              - rds:CreateDBSnapshot
              - rds:CreateDBSubnetGroup
              - rds:DeleteDBInstance
              - rds:DeleteDBSubnetGroup
              - rds:ModifyDBInstance
              - rds:ModifyDBSubnetGroup
              - rds:RemoveTagsFromResource
              - resource-groups:CreateGroup
              - resource-groups:DeleteGroup
              - resource-groups:Tag
              - resource-groups:Untag
              - resource-groups:UpdateGroupQuery
              - secretsmanager:GetRandomPassword
            Resource: "*"
          - Effect: Allow
            Action: [s3:DeleteObject, s3:DeleteObjectVersion, s3:PutObject]
            Resource: !Sub arn:${AWS::Partition}:s3:::*/bootstrap/*
          # Stacks' secrets. The second slash leaves out stackdrop/alibaba.
          - Effect: Allow
            Action:
              - secretsmanager:CreateSecret
              - secretsmanager:DeleteSecret
              - secretsmanager:GetSecretValue
              - secretsmanager:PutSecretValue
              - secretsmanager:RestoreSecret
              - secretsmanager:TagResource
              - secretsmanager:UntagResource
              - secretsmanager:UpdateSecret
              - secretsmanager:UpdateSecretVersionStage
            Resource: !Sub arn:${AWS::Partition}:secretsmanager:*:${AWS::AccountId}:secret:stackdrop/*/*
          # For manageMasterUserPassword.
          - Effect: Allow
            Action: [secretsmanager:CreateSecret, secretsmanager:TagResource]
            Resource: !Sub arn:${AWS::Partition}:secretsmanager:*:${AWS::AccountId}:secret:rds!*
          - Effect: Allow
            Action: [ssm:AddTagsToResource, ssm:DeleteParameter, ssm:PutParameter, ssm:RemoveTagsFromResource]
            Resource: !Sub arn:${AWS::Partition}:ssm:*:${AWS::AccountId}:parameter/stackdrop/*
          - Effect: Allow
            Action:
              - kms:CreateGrant
              - kms:Decrypt
              - kms:GenerateDataKey
              - kms:GenerateDataKeyWithoutPlaintext
              - kms:ReEncryptFrom
              - kms:ReEncryptTo
            Resource: "*"
            Condition:
              StringLike:
                kms:ViaService:
                  - dynamodb.*.amazonaws.com
                  - ec2.*.amazonaws.com
                  - rds.*.amazonaws.com
                  - s3.*.amazonaws.com
                  - secretsmanager.*.amazonaws.com

  ChangeAccessPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: The roles and policies that the step function changes
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          # No role is made without a boundary, and nothing here can take one off.
          - Effect: Allow
            Action: [iam:CreateRole, iam:PutRolePermissionsBoundary]
            NotResource:
              - !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:policy/stackdrop-*
              - !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:role/stackdrop-*
            Condition:
              StringEquals:
                iam:PermissionsBoundary: !Split [",", !Sub "${BoundaryPolicy},${AllowedBoundaries}"]
          - Effect: Allow
            Action:
              - iam:AddRoleToInstanceProfile
              - iam:AttachRolePolicy
              - iam:CreateInstanceProfile
              - iam:CreatePolicy
              - iam:CreatePolicyVersion
              - iam:DeleteInstanceProfile
              - iam:DeletePolicy
              - iam:DeletePolicyVersion
              - iam:DeleteRole
              - iam:DeleteRolePolicy
              - iam:DetachRolePolicy
              - iam:PutRolePolicy
              - iam:RemoveRoleFromInstanceProfile
              - iam:TagInstanceProfile
              - iam:TagPolicy
              - iam:TagRole
              - iam:UntagInstanceProfile
              - iam:UntagPolicy
              - iam:UntagRole
              - iam:UpdateAssumeRolePolicy
              - iam:UpdateRole
            NotResource:
              - !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:policy/stackdrop-*
              - !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:role/stackdrop-*
          - Effect: Allow
            Action: iam:PassRole
            NotResource:
              - !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:policy/stackdrop-*
              - !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:role/stackdrop-*
            Condition:
              StringLike:
                iam:PassedToService: [autoscaling.amazonaws.com, ec2.amazonaws.com*, "*rds.amazonaws.com"]
          - Effect: Allow
            Action: iam:CreateServiceLinkedRole
            Resource: "*"
            Condition:
              StringEquals:
                iam:AWSServiceName:
                  - autoscaling.amazonaws.com
                  - elasticloadbalancing.amazonaws.com
                  - rds.amazonaws.com
                  - spot.amazonaws.com
          - !If
            - HasTeams
            - {Effect: Allow, Action: sts:AssumeRole, Resource: !Split [",", !Ref TeamRoles]}
            - !Ref AWS::NoValue

  # It stays after an uninstall, since roles that were forgotten still have it.
  BoundaryPolicy:
    Type: AWS::IAM::ManagedPolicy
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      Description: The most that a role made by stackdrop may do
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          # A boundary grants nothing: the role's own policies do.
          - Effect: Allow
            NotAction: iam:*
            Resource: "*"
          # With any other IAM action, it could make, or become, someone who has no boundary.
          - Effect: Allow
            Action: [iam:CreateServiceLinkedRole, iam:Generate*, iam:Get*, iam:List*, iam:PassRole, iam:Simulate*]
            Resource: "*"
          - Effect: Deny
            Action: "*"
            Resource:
              - !Sub arn:${AWS::Partition}:cloudformation:*:${AWS::AccountId}:stack/stackdrop/*
              - !Sub arn:${AWS::Partition}:dynamodb:*:${AWS::AccountId}:table/stackdrop
              - !Sub arn:${AWS::Partition}:dynamodb:*:${AWS::AccountId}:table/stackdrop/*
              - !Sub arn:${AWS::Partition}:events:*:${AWS::AccountId}:event-bus/stackdrop
              - !Sub arn:${AWS::Partition}:events:*:${AWS::AccountId}:rule/stackdrop*
              - !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:policy/stackdrop-*
              - !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:role/stackdrop-*
              - !Sub arn:${AWS::Partition}:lambda:*:${AWS::AccountId}:function:stackdrop-*
              - !Sub arn:${AWS::Partition}:logs:*:${AWS::AccountId}:log-group:stackdrop-*
              - !Sub arn:${AWS::Partition}:s3:::${BucketName}
              - !Sub arn:${AWS::Partition}:s3:::${BucketName}/approvals/*
              - !Sub arn:${AWS::Partition}:s3:::${BucketName}/exports/*
              - !Sub arn:${AWS::Partition}:s3:::${BucketName}/revisions/*
              - !Sub arn:${AWS::Partition}:s3:::${BucketName}/stacks/*
              - !Sub arn:${AWS::Partition}:s3:::${BucketName}/status/*
              - !Sub arn:${AWS::Partition}:s3:::stackdrop-code-*
              - !Sub arn:${AWS::Partition}:secretsmanager:*:${AWS::AccountId}:secret:stackdrop/alibaba-??????
              - !Sub arn:${AWS::Partition}:sqs:*:${AWS::AccountId}:stackdrop-*
          # Hosts read their configs from these.
          - Effect: Deny
            NotAction: s3:GetObject
            Resource:
              - !Sub arn:${AWS::Partition}:s3:::${BucketName}/*
              - !Sub arn:${AWS::Partition}:s3:::stackdrop-bootstrap-*
          - Effect: Deny
            NotAction: [secretsmanager:BatchGet*, secretsmanager:Describe*, secretsmanager:Get*, secretsmanager:List*]
            Resource: !Sub arn:${AWS::Partition}:secretsmanager:*:${AWS::AccountId}:secret:stackdrop/*
          - Effect: Deny
            Action: [lambda:CreateEventSourceMapping, lambda:DeleteEventSourceMapping, lambda:UpdateEventSourceMapping]
            Resource: "*"
            Condition:
              ArnLike: {lambda:FunctionArn: !Sub "arn:${AWS::Partition}:lambda:*:*:function:stackdrop-*"}

  UploadPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: For people and pipelines that upload files and send requests
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: cloudformation:DescribeStacks
            Resource: !Sub arn:${AWS::Partition}:cloudformation:${AWS::Region}:${AWS::AccountId}:stack/stackdrop/*
          - Effect: Allow
            Action: [s3:GetObject, s3:GetObjectVersion, s3:ListBucket]
            Resource:
              - !Sub arn:${AWS::Partition}:s3:::${BucketName}
              - !Sub arn:${AWS::Partition}:s3:::${BucketName}/*
          - Effect: Allow
            Action: s3:PutObject
            Resource: !Sub arn:${AWS::Partition}:s3:::${BucketName}/stacks/*
          - Effect: Allow
            Action: events:PutEvents
            Resource: !GetAtt Bus.Arn
            Condition:
              StringLike: {events:source: stackdrop.request*}
          # Stacks' secrets. The second slash leaves out stackdrop/alibaba.
          - Effect: Allow
            Action:
              - secretsmanager:CreateSecret
              - secretsmanager:DescribeSecret
              - secretsmanager:PutSecretValue
              - secretsmanager:RestoreSecret
              - secretsmanager:UpdateSecret
            Resource: !Sub arn:${AWS::Partition}:secretsmanager:*:${AWS::AccountId}:secret:stackdrop/*/*

  ApprovePolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: For those who approve plans
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: cloudformation:DescribeStacks
            Resource: !Sub arn:${AWS::Partition}:cloudformation:${AWS::Region}:${AWS::AccountId}:stack/stackdrop/*
          - Effect: Allow
            Action: [s3:GetObject, s3:GetObjectVersion, s3:ListBucket]
            Resource:
              - !Sub arn:${AWS::Partition}:s3:::${BucketName}
              - !Sub arn:${AWS::Partition}:s3:::${BucketName}/*
          - Effect: Allow
            Action: s3:PutObject
            Resource: !Sub arn:${AWS::Partition}:s3:::${BucketName}/approvals/*

Outputs:
  Partition: {Value: !Ref AWS::Partition}
  Account: {Value: !Ref AWS::AccountId}
  Region: {Value: !Ref AWS::Region}
  Bucket: {Value: !Ref BucketName}
  Table: {Value: !Ref Table}
  Bus: {Value: !Ref Bus}
  IntakeQueue: {Value: !Ref IntakeQueue}
  StepQueue: {Value: !Ref StepQueue}
  DeadLetterQueue: {Value: !Ref DeadLetterQueue}
  SweepFunction: {Value: !Ref SweepFunction}
  Boundaries: {Value: !Sub "${BoundaryPolicy},${AllowedBoundaries}"}
  Teams: {Value: !Ref Teams}
  UploadPolicy: {Value: !Ref UploadPolicy}
  ApprovePolicy: {Value: !Ref ApprovePolicy}
