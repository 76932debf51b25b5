apiVersion: v1
kind: Service
metadata:
  name: firth-service
spec:
  selector:
    app.kubernetes.io/name: firth-service
  ports:
    - name: http
      port: 80
      targetPort: http
