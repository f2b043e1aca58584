# stackdrop apply ack-cluster.yaml --region cn-hangzhou --parameter Password=…
ROSTemplateFormatVersion: '2015-09-01'
Description: An ACK cluster with a network and a node pool of its own
Parameters:
  Password:
    Type: String
    NoEcho: true
    MinLength: 8
  Nodes:
    Type: Number
    Default: 2
    MinValue: 0
  Version:
    Type: String
    Default: null
Resources:
  Vpc:
    Type: ALIYUN::ECS::VPC
    Properties:
      VpcName: !Ref ALIYUN::StackName
      CidrBlock: 192.168.0.0/16
  Switches:
    Type: ALIYUN::ECS::VSwitch
    Count: 2
    Properties:
      VpcId: !Ref Vpc
      ZoneId: !Select [!Ref ALIYUN::Index, !GetAZs '']
      CidrBlock: !Sub 192.168.${ALIYUN::Index}.0/24
  Group:
    Type: ALIYUN::ECS::SecurityGroup
    Properties:
      VpcId: !Ref Vpc
      SecurityGroupIngress:
        - {IpProtocol: tcp, PortRange: 443/443, SourceCidrIp: 192.168.0.0/16}
  Cluster:
    Type: ALIYUN::CS::ManagedKubernetesCluster
    Properties:
      Name: !Ref ALIYUN::StackName
      KubernetesVersion: !Ref Version
      VpcId: !Ref Vpc
      VSwitchIds: !Ref Switches
      SecurityGroupId: !Ref Group
      Tags:
        - {Key: team, Value: platform}
  Pool:
    Type: ALIYUN::CS::ClusterNodePool
    Properties:
      ClusterId: !Ref Cluster
      Count: !Ref Nodes
      ScalingGroup:
        InstanceTypes: [ecs.g7.xlarge]
        VSwitchIds: !Ref Switches
        LoginPassword: !Ref Password
Outputs:
  ClusterId:
    Value: !GetAtt Cluster.ClusterId
  WorkerRole:
    Value: !GetAtt Cluster.WorkerRamRoleName
