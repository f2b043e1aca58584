ROSTemplateFormatVersion: '2015-09-01'
Description: {en: Every section, zh-cn: 每个部分}
Metadata: {ALIYUN::ROS::Interface: {ParameterGroups: []}}
Parameters:
  Stage: {Type: String, AllowedValues: [test, prod], Default: test, Label: {en: Stage}}
  Copies: {Type: Number, MinValue: '1', Default: '2'}
  Loud: {Type: Boolean, AllowedValues: ['True', 'False'], Default: false}
  Names: {Type: CommaDelimitedList, MaxLength: 3, Default: 'a, b'}
  Sizes: {Type: Json, Default: '{"disk": 40}'}
  Code: {Type: String, AllowedPattern: '(?!0+$)[0-9.]+', Default: 1.10}
  Unset: {Type: String, MinLength: 5, Default: null}
Mappings:
  Blocks:
    prod: {vpc: 10.0.0.0/8}
Conditions:
  IsProd: !Equals [!Ref Stage, prod]
  IsTest: {Fn::Not: IsProd}
  Both: !And [IsProd, {Condition: IsLoud}, !Or [IsTest, !Not [IsTest]]]
  IsLoud: !Equals [!Ref Loud, true]
Rules:
  Prod:
    RuleCondition: {Fn::Equals: [{Ref: Stage}, prod]}
    Assertions:
      - Assert: {Fn::Contains: [[2, 3], {Ref: Copies}]}
        AssertDescription: prod needs two or three copies
Locals:
  Pause: {Value: !Calculate ['{0} * 1', 0, [!Ref ALIYUN::Index]]}
  Prefix: {Type: Eval, Value: !Sub '${ALIYUN::StackName}-${Stage}'}
Resources:
  Vpc:
    Type: ALIYUN::ECS::VPC
    DeletionPolicy: Retain
    DependsOn: [Naps, Skipped]
    Properties:
      CidrBlock: !FindInMap [Blocks, !Ref Stage, vpc]
      VpcName: !Ref Prefix
      Description: !If [IsTest, a test, !Ref ALIYUN::NoValue]
  Naps:
    Type: ALIYUN::ROS::Sleep
    Count: !Ref Copies
    Properties: {CreateDuration: !Ref Pause}
  Skipped:
    Type: ALIYUN::ROS::Sleep
    Condition: IsTest
Outputs:
  Naps: {Value: !Length {Ref: Naps}}
  Name: {Value: !GetAtt Vpc.VpcName}
  Start: {Value: !Select [0, !Split ['-', !Ref Vpc]]}
  Text: {Value: !Sub ['${!Kept} ${Own} ${Code} ${ALIYUN::Region} ${ALIYUN::AccountId}', {Own: !Select [disk, !Ref Sizes]}]}
  Names: {Value: !Ref Names}
  Skipped: {Value: [!Ref Skipped, !Ref Unset]}
  Both: {Value: both, Condition: Both}
  Absent: {Value: absent, Condition: IsTest}
