"""Terraform state: every format read into one model."""
