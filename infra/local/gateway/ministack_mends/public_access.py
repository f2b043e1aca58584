"""A new bucket blocks all public access. ministack has that only while it enforces IAM."""

from ministack.services import s3


def install() -> None:
    s3._new_bucket_public_access_block = lambda: {
        "_public_access_block": s3._NEW_BUCKET_PUBLIC_ACCESS_BLOCK
    }
