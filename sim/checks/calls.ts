/** The calls that the checks watch. */
import { ApplicationMasterServiceDefinition } from '../../lib/rpc/generated/heddle/v1/application_master';
import { ClientRMServiceDefinition } from '../../lib/rpc/generated/heddle/v1/client_rm';
import { ContainerManagerServiceDefinition } from '../../lib/rpc/generated/heddle/v1/container_manager';
import { JournalServiceDefinition } from '../../lib/rpc/generated/heddle/v1/journal';
import { ResourceTrackerServiceDefinition } from '../../lib/rpc/generated/heddle/v1/resource_tracker';

export const CALLS = {
  ...ApplicationMasterServiceDefinition.methods,
  ...ClientRMServiceDefinition.methods,
  ...ContainerManagerServiceDefinition.methods,
  ...JournalServiceDefinition.methods,
  ...ResourceTrackerServiceDefinition.methods,
};
