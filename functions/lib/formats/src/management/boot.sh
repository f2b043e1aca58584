#!/bin/bash
# First boot of the management host. It needs only curl and python3, which Ubuntu's image has,
# because packages may be out of reach until the proxy and the mirror are set.
set -euo pipefail
umask 077
: "${REGION:?}" "${AWS_DOMAIN:?}" "${VOLUME_ID:?}" "${CONFIG_URL:?}"

root=${STACKDROP_ROOT:-}
config=$root/etc/stackdrop
data=$root/var/lib/stackdrop
metadata=http://169.254.169.254/latest

# Up to 15 minutes: the NAT gateway, the role, or the last host's hold on the volume may lag.
retry() {
  for _ in $(seq 180); do
    "$@" && return
    sleep 5
  done
  echo "stackdrop: gave up on $1" >&2
  return 1
}

instance() {
  local token
  token=$(curl -fsS --noproxy '*' -X PUT -H 'X-aws-ec2-metadata-token-ttl-seconds: 60' "$metadata/api/token") &&
    curl -fsS --noproxy '*' -H "X-aws-ec2-metadata-token: $token" "$metadata/meta-data/$1"
}

# aws REGION SERVICE CURL_ARGUMENT...; the credentials go by standard input, not the command line.
aws() {
  local scope="aws:amz:$1:$2" role
  shift 2
  role=$(instance iam/security-credentials/) || return
  instance "iam/security-credentials/$role" | python3 -c '
import json, sys
keys = json.load(sys.stdin)
print("user = \"{AccessKeyId}:{SecretAccessKey}\"".format(**keys))
print("header = \"x-amz-security-token: {Token}\"".format(**keys))
' | curl -sS --fail-with-body --max-time 60 --config - --aws-sigv4 "$scope" "$@"
}

download() {
  aws "$REGION" s3 -H 'x-amz-content-sha256: UNSIGNED-PAYLOAD' -o "$2" "$1"
}

set_proxy() {
  retry download "$PROXY_URL" "$config/proxy.json"
  python3 - "$config" "$root/etc/apt/apt.conf.d/95stackdrop-proxy" <<'PYTHON'
import json, shlex, sys
folder, apt_file = sys.argv[1:]
with open(f"{folder}/proxy.json", "rb") as file:
    proxy = json.load(file)
direct = proxy.get("noProxy", "")
direct = direct.split(",") if isinstance(direct, str) else direct
values = {
    "http_proxy": proxy.get("httpProxy"),
    "https_proxy": proxy.get("httpsProxy"),
    "no_proxy": ",".join(filter(None, [*direct, "169.254.169.254", "localhost"])),
}
with open(f"{folder}/proxy.env", "w") as shell, open(apt_file, "w") as apt:
    for name, value in values.items():
        if value:
            shell.write(f"export {name}={shlex.quote(value)} {name.upper()}={shlex.quote(value)}\n")
        if value and name != "no_proxy":
            url = value.replace('"', "%22")
            apt.write(f'Acquire::{name.removesuffix("_proxy")}::Proxy "{url}";\n')
PYTHON
  # shellcheck source=/dev/null
  . "$config/proxy.env"
}

set_mirror() {
  local url=$MIRROR list
  [[ $url == *://* ]] || url=http://$url
  [[ $url == *://*/* ]] || url=$url/ubuntu
  for list in "$root/etc/apt/sources.list" "$root/etc/apt/sources.list.d/ubuntu.sources"; do
    if [[ -f $list ]]; then
      sed -i -E "s#https?://[^/ ]*ubuntu\.com/[^ ]*#$url#" "$list"
    fi
  done
}

# A key that was never put into Secrets Manager is left out.
fetch_key() {
  local reply
  reply=$(aws "$2" secretsmanager -H 'Content-Type: application/x-amz-json-1.1' \
    -H 'X-Amz-Target: secretsmanager.GetSecretValue' -d "{\"SecretId\": \"$3\"}" \
    "https://secretsmanager.$2.$AWS_DOMAIN/") || {
    [[ $reply == *ResourceNotFoundException* || $reply == *InvalidRequestException* ]]
    return
  }
  python3 -c 'import json, sys; sys.stdout.write(json.load(sys.stdin)["SecretString"])' \
    <<<"$reply" >"$config/$1-key.json"
}

find_device() {
  for device in "$root/dev/disk/by-id/nvme-Amazon_Elastic_Block_Store_${VOLUME_ID/-/}" "$root/dev/xvdf"; do
    [[ -e $device ]] && return
  done
  return 1
}

attach_volume() {
  find_device && return
  aws "$REGION" ec2 "https://ec2.$REGION.$AWS_DOMAIN/" \
    -d "Action=AttachVolume&Version=2016-11-15&Device=%2Fdev%2Fsdf&VolumeId=$VOLUME_ID&InstanceId=$(instance instance-id)"
  find_device
}

mount_volume() {
  local status=0
  retry attach_volume
  # blkid gives 2 both for a blank device and for one that it cannot read, so read it first.
  dd if="$device" of=/dev/null bs=1M count=1 status=none
  blkid --probe "$device" >/dev/null || status=$?
  case $status in
    0) ;;
    2) mkfs.ext4 -q "$device" ;;
    *)
      echo "stackdrop: cannot tell what $device holds, so it is left alone" >&2
      return 1
      ;;
  esac
  mkdir -p "$data"
  mount "$device" "$data"
  echo "$device $data auto defaults,nofail 0 2" >>"$root/etc/fstab"
  resize2fs "$device" || echo "stackdrop: the file system was not grown" >&2
}

mkdir -p "$config"
if [[ -n ${PROXY_URL:-} ]]; then set_proxy; fi
if [[ -n ${MIRROR:-} ]]; then set_mirror; fi
retry download "$CONFIG_URL" "$config/config.json"
mount_volume

python3 -c '
import json, sys
for role, key in json.load(sys.stdin)["serviceAccountKeys"].items():
    print(role, key["region"], key["secret"])
' <"$config/config.json" | while read -r role region secret; do
  retry fetch_key "$role" "$region" "$secret"
done

if [[ -n ${SCRIPT_URL:-} ]]; then
  retry download "$SCRIPT_URL" "$config/bootstrap"
  # A script saved on Windows would otherwise fail on its first line.
  sed -i -e '1s/^\xEF\xBB\xBF//' -e 's/\r$//' "$config/bootstrap"
  chmod u+x "$config/bootstrap"
  umask 022
  STACKDROP_CONFIG=$config/config.json STACKDROP_DATA=$data "$config/bootstrap"
fi
