apiVersion: v2
name: facewire
description: A face-recognition engine, as one pod with a volume or as replicas with PostgreSQL and Triton.
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.27.0-0"
