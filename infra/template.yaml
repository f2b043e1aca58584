AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: stackdrop - drop a config file in a bucket and get the infrastructure it describes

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

Globals:
  Function:
    Runtime: provided.al2023
    Architectures: [!Ref Architecture]
    CodeUri: {Bucket: !Ref CodeBucket, Key: !Ref CodeKey}
    MemorySize: 512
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
            Condition: {ArnLike: {aws:SourceArn: !Sub "arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:rule/*"}}

  # A visibility timeout is how long a killed function's work waits, so each is kept near its
  # function's timeout. The step queue's also outlasts a step's lease.
  IntakeQueue:
    Type: AWS::SQS::Queue
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      VisibilityTimeout: 100
      SqsManagedSseEnabled: true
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
      VisibilityTimeout: 45
      SqsManagedSseEnabled: true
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

  # Functions

  Logs:
    Type: AWS::Logs::LogGroup
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  # The two functions that read queues also write to them, in chains longer than the 16 invocations
  # at which Lambda's recursion detection would stop them. Every wait has a bound of its own.
  IntakeFunction:
    Type: AWS::Serverless::Function
    Properties:
      Handler: intake
      Timeout: 90
      RecursiveLoop: Allow
      LoggingConfig: {LogGroup: !Ref Logs}
      Policies: [!Ref StatePolicy, !Ref ReadCloudPolicy]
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
      Policies: [!Ref StatePolicy, !Ref ReadCloudPolicy, !Ref ChangeCloudPolicy]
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
            Pattern: {source: [stackdrop.request]}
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
          - Effect: Allow
            Action: sqs:SendMessage
            Resource: [!GetAtt IntakeQueue.Arn, !GetAtt StepQueue.Arn]
          - Effect: Allow
            Action: events:PutEvents
            Resource: !GetAtt Bus.Arn

  ReadCloudPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: What plans and drift checks read
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action:
              - autoscaling:Describe*
              - ec2:Describe*
              - elasticloadbalancing:Describe*
              - iam:GetInstanceProfile
              - iam:GetPolicy
              - iam:GetRole
              - iam:GetRolePolicy
              - iam:ListAttachedRolePolicies
              - iam:ListRolePolicies
              - iam:ListRoles
              - kms:DescribeKey
              - s3:ListBucket
            Resource: "*"
          - Effect: Allow
            Action: s3:GetObject
            Resource: !Sub arn:${AWS::Partition}:s3:::*/bootstrap/*
          - Effect: Allow
            Action: secretsmanager:DescribeSecret
            Resource: !Sub arn:${AWS::Partition}:secretsmanager:*:${AWS::AccountId}:secret:stackdrop/*
          - Effect: Allow
            Action: ssm:GetParameter
            Resource: !Sub arn:${AWS::Partition}:ssm:*::parameter/aws/service/*

  ChangeCloudPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: What the step function changes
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
              - autoscaling:StartInstanceRefresh
              - autoscaling:UpdateAutoScalingGroup
              - ec2:AllocateAddress
              - ec2:AssociateRouteTable
              - ec2:AttachInternetGateway
              - ec2:AuthorizeSecurityGroupEgress
              - ec2:AuthorizeSecurityGroupIngress
              - ec2:CreateInternetGateway
              - ec2:CreateLaunchTemplate
              - ec2:CreateLaunchTemplateVersion
              - ec2:CreateNatGateway
              - ec2:CreateRoute
              - ec2:CreateRouteTable
              - ec2:CreateSecurityGroup
              - ec2:CreateSubnet
              - ec2:CreateTags
              - ec2:CreateVolume
              - ec2:CreateVpc
              - ec2:DeleteInternetGateway
              - ec2:DeleteKeyPair
              - ec2:DeleteLaunchTemplate
              - ec2:DeleteNatGateway
              - ec2:DeleteRoute
              - ec2:DeleteRouteTable
              - ec2:DeleteSecurityGroup
              - ec2:DeleteSubnet
              - ec2:DeleteTags
              - ec2:DeleteVolume
              - ec2:DeleteVpc
              - ec2:DetachInternetGateway
              - ec2:DisassociateRouteTable
              - ec2:ImportKeyPair
              - ec2:ModifyInstanceAttribute
              - ec2:ModifyInstanceMetadataOptions
              - ec2:ModifySecurityGroupRules
              - ec2:ModifySubnetAttribute
              - ec2:ModifyVolume
              - ec2:ModifyVpcAttribute
              - ec2:ReleaseAddress
              - ec2:ReplaceRoute
              - ec2:ReplaceRouteTableAssociation
              - ec2:RevokeSecurityGroupEgress
              - ec2:RevokeSecurityGroupIngress
              - ec2:RunInstances
              - ec2:TerminateInstances
              - elasticloadbalancing:AddTags
              - elasticloadbalancing:CreateListener
              - elasticloadbalancing:CreateLoadBalancer
              - elasticloadbalancing:CreateTargetGroup
              - elasticloadbalancing:DeleteListener
              - elasticloadbalancing:DeleteLoadBalancer
              - elasticloadbalancing:DeleteTargetGroup
              - elasticloadbalancing:ModifyListener
              - elasticloadbalancing:RemoveTags
              - elasticloadbalancing:SetSubnets
              - s3:CreateBucket
              - s3:ListBucketVersions
              - s3:PutBucketPublicAccessBlock
              - s3:PutBucketVersioning
              - s3:PutEncryptionConfiguration
            Resource: "*"
          - Effect: Allow
            Action:
              - iam:AddRoleToInstanceProfile
              - iam:AttachRolePolicy
              - iam:CreateInstanceProfile
              - iam:CreateRole
              - iam:DeleteInstanceProfile
              - iam:DeleteRole
              - iam:DeleteRolePermissionsBoundary
              - iam:DeleteRolePolicy
              - iam:DetachRolePolicy
              - iam:PassRole
              - iam:PutRolePermissionsBoundary
              - iam:PutRolePolicy
              - iam:RemoveRoleFromInstanceProfile
              - iam:TagInstanceProfile
              - iam:TagRole
              - iam:UntagInstanceProfile
              - iam:UntagRole
              - iam:UpdateAssumeRolePolicy
              - iam:UpdateRole
            Resource:
              - !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:role/*gke-*
              - !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:instance-profile/*gke-*
          - Effect: Allow
            Action: iam:CreateServiceLinkedRole
            Resource: "*"
            Condition:
              StringEquals:
                iam:AWSServiceName: [autoscaling.amazonaws.com, elasticloadbalancing.amazonaws.com]
          - Effect: Allow
            Action: [s3:DeleteObject, s3:DeleteObjectVersion, s3:PutObject]
            Resource: !Sub arn:${AWS::Partition}:s3:::*/bootstrap/*
          - Effect: Allow
            Action: secretsmanager:DeleteSecret
            Resource: !Sub arn:${AWS::Partition}:secretsmanager:*:${AWS::AccountId}:secret:stackdrop/*
          - Effect: Allow
            Action: [kms:CreateGrant, kms:Decrypt, kms:GenerateDataKey, kms:GenerateDataKeyWithoutPlaintext, kms:ReEncryptFrom, kms:ReEncryptTo]
            Resource: "*"
            Condition:
              StringLike:
                kms:ViaService: [ec2.*.amazonaws.com, s3.*.amazonaws.com]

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
