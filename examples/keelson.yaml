# The platform that `keelson demo` installs.
apiVersion: keelson.dev/v1
kind: Platform
parameters:
  domain: { type: string, description: The cluster's DNS domain }
components:
  - { name: database, runLevel: 10, manifests: database/manifests }
  - { name: mirror, runLevel: 30, manifests: mirror/manifests }
  - { name: importer, runLevel: 50, manifests: importer/manifests }
  - { name: site, runLevel: 60, namespace: example-site, manifests: site }
