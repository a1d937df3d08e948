
# Added where a certificate is given. It is optional, as the probe speaks no TLS.
client_encryption_options:
  enabled: true
  optional: true
  keystore: server.pem
  ssl_context_factory:
    class_name: org.apache.cassandra.security.PEMBasedSslContextFactory
