"""SQS queues.

`queue` has the model and the driver.
"""
