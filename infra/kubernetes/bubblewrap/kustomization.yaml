# Allows the jail around each worker: its namespaces, its mounts, and a /proc of its own.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../base]
patches:
  - patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: fusegate
      spec:
        template:
          spec:
            # Kubernetes unmasks /proc only for a pod in a user namespace.
            hostUsers: false
            securityContext:
              # infra/seccomp.json, copied to /var/lib/kubelet/seccomp/fusegate.json on each node.
              seccompProfile: { type: Localhost, localhostProfile: fusegate.json }
              appArmorProfile: { type: Unconfined }
            containers:
              - name: fusegate
                securityContext: { procMount: Unmasked }
