# Names gVisor as the wall. It keeps tenants from the node, but not from each other: see docs/security.md.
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
            runtimeClassName: gvisor
            containers:
              - name: fusegate
                env:
                  - { name: FUSEGATE_WALL, value: gvisor }
