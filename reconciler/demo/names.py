"""The hostnames that EC2 derives from an address."""


def public_dns(ip: str, region: str) -> str:
    domain = "compute-1" if region == "us-east-1" else f"{region}.compute"
    return f"ec2-{ip.replace('.', '-')}.{domain}.amazonaws.com"


def private_dns(ip: str, region: str) -> str:
    domain = "ec2" if region == "us-east-1" else f"{region}.compute"
    return f"ip-{ip.replace('.', '-')}.{domain}.internal"
