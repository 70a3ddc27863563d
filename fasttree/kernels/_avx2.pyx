include "body.pyx"
