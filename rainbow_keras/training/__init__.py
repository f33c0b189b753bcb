"""Acting and learning together. Start reading at `Trainer.train_step`."""
