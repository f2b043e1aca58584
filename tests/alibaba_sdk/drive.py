"""Takes the Alibaba stand-in through a whole life, by way of Alibaba's own SDKs."""

import argparse
import random
import string

import drive_cluster
import drive_network
import drive_trouble
from account import Account


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("endpoint", help="the gateway, as in http://127.0.0.1:4566")
    endpoint = parser.parse_args().endpoint
    # A region of its own keeps it apart from other tests, and from its own earlier runs.
    account = Account(endpoint, "cn-" + "".join(random.choices(string.ascii_lowercase, k=12)))
    account.weather()

    network = drive_network.create(account)
    cluster = drive_cluster.create(account, network)
    drive_network.check_held_by_cluster(account, network)
    drive_cluster.change_pools(account, network, cluster)
    drive_cluster.change(account, cluster)
    drive_cluster.delete(account, cluster)
    drive_network.delete(account, network)

    drive_trouble.check_signatures(account)
    drive_trouble.check_faults(account)
    drive_trouble.check_failed_cluster(account)
    drive_trouble.check_unready(account)
    drive_trouble.check_records(account)
    print(f"passed in {account.region}")


if __name__ == "__main__":
    main()
