apiVersion: v1
kind: Service
metadata:
  name: fusegate
spec:
  ports:
    - { name: http, port: 80, targetPort: http }
