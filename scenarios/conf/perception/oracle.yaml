name: oracle
