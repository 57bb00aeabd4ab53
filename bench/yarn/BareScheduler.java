import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.hadoop.net.NodeBase;
import org.apache.hadoop.yarn.LocalConfigurationProvider;
import org.apache.hadoop.yarn.api.records.*;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.event.Dispatcher;
import org.apache.hadoop.yarn.event.Event;
import org.apache.hadoop.yarn.event.EventHandler;
import org.apache.hadoop.yarn.server.api.ContainerType;
import org.apache.hadoop.yarn.server.resourcemanager.RMContextImpl;
import org.apache.hadoop.yarn.server.resourcemanager.ahs.RMApplicationHistoryWriter;
import org.apache.hadoop.yarn.server.resourcemanager.metrics.NoOpSystemMetricPublisher;
import org.apache.hadoop.yarn.server.resourcemanager.nodelabels.RMNodeLabelsManager;
import org.apache.hadoop.yarn.server.resourcemanager.placement.ApplicationPlacementContext;
import org.apache.hadoop.yarn.server.resourcemanager.placement.PlacementManager;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.*;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.attempt.*;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.*;
import org.apache.hadoop.yarn.server.resourcemanager.rmnode.*;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.AbstractYarnScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.ContainerUpdates;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacityScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.constraint.*;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.*;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FairScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.security.*;

/**
 * YARN's real scheduler with no ResourceManager around it, so that no socket is opened. What is
 * not scheduling costs it nothing: tokens, expiry, history, and the state machines of applications
 * and nodes.
 */
final class BareScheduler {
  final class Node extends RMNodeImpl {
    private List<UpdatedContainerInfo> news = List.of();

    private Node(Scenario.Node spec) {
      super(NodeId.newInstance(spec.host, 1), context, spec.host, 1, 2,
          new NodeBase(spec.host, spec.rack), Resource.newInstance(spec.memoryMb, spec.vcores), "");
    }

    @Override
    public List<UpdatedContainerInfo> pullContainerUpdates() {
      return news;
    }

    @Override
    public NodeState getState() {
      return NodeState.RUNNING;
    }

    void beat(List<ContainerStatus> ended) {
      news = ended.isEmpty() ? List.of() : List.of(new UpdatedContainerInfo(List.of(), ended, List.of()));
      scheduler.handle(new NodeUpdateSchedulerEvent(this));
      for (SchedulerEvent event; (event = ownEvents.poll()) != null; ) scheduler.handle(event);
    }

    /** Whether a heartbeat without news could get it a container. */
    boolean isOpen() {
      var node = scheduler.getSchedulerNode(getNodeID());
      Resource free = node.getUnallocatedResource();
      return node.getReservedContainer() == null
          && free.getMemorySize() >= scheduler.getMinimumResourceCapability().getMemorySize()
          && (free.getVirtualCores() > 0 || !countsVcores());
    }
  }

  final AbstractYarnScheduler<?, ?> scheduler;
  final AtomicLong grants = new AtomicLong();
  private final YarnConfiguration configuration = new YarnConfiguration();
  private final RMContextImpl context;
  private final Queue<SchedulerEvent> ownEvents = new ConcurrentLinkedQueue<>();

  BareScheduler(Scenario scenario) throws Exception {
    // Nothing here listens. Should that change, YARN's default would be every interface.
    configuration.set(YarnConfiguration.RM_HOSTNAME, "127.0.0.1");
    configuration.set("hadoop.security.group.mapping", "org.apache.hadoop.security.NullGroupsMapping");
    // So that asynchronous scheduling needs no idle heartbeats to keep a node in play.
    configuration.setLong(YarnConfiguration.RM_NM_HEARTBEAT_INTERVAL_MS, 3_600_000);
    scenario.settings.forEach(configuration::set);
    scheduler = scenario.scheduler.equals("fair") ? new FairScheduler() : new CapacityScheduler();
    configuration.set(YarnConfiguration.RM_SCHEDULER, scheduler.getClass().getName());
    context = contextWithoutTokensOrExpiry();
    furnishContext();
    if (scheduler instanceof CapacityScheduler capacity) capacity.setConf(configuration);
    scheduler.setRMContext(context);
    scheduler.init(configuration);
    scheduler.start();
  }

  private void furnishContext() {
    context.setYarnConfiguration(configuration);
    context.setConfigurationProvider(new LocalConfigurationProvider());
    RMNodeLabelsManager labels = new RMNodeLabelsManager();
    labels.init(configuration);
    context.setNodeLabelManager(labels);
    context.setQueuePlacementManager(new PlacementManager());
    context.setAllocationTagsManager(new AllocationTagsManager(context));
    context.setPlacementConstraintManager(new MemoryPlacementConstraintManager());
    context.setRMApplicationHistoryWriter(new RMApplicationHistoryWriter());
    context.setSystemMetricsPublisher(new NoOpSystemMetricPublisher());
  }

  private RMContextImpl contextWithoutTokensOrExpiry() {
    var dispatcher = new Dispatcher() {
      @Override
      public EventHandler<Event> getEventHandler() {
        return BareScheduler.this::hear;
      }

      @Override
      public void register(Class<? extends Enum> type, EventHandler handler) {}
    };
    var expirer = new ContainerAllocationExpirer(dispatcher) {
      @Override
      public void register(AllocationExpirationInfo container) {}
    };
    var containerTokens = new RMContainerTokenSecretManager(configuration) {
      @Override
      public Token createContainerToken(ContainerId id, int version, NodeId node, String user,
          Resource size, Priority priority, long time, LogAggregationContext logs, String label,
          ContainerType type, ExecutionType execution, long requestId, Set<String> tags) {
        return null;
      }
    };
    var nodeTokens = new NMTokenSecretManagerInRM(configuration) {
      @Override
      public NMToken createAndGetNMToken(String user, ApplicationAttemptId attempt, Container container) {
        return null;
      }
    };
    return new RMContextImpl(dispatcher, expirer, null, null, null, null, containerTokens, nodeTokens, null, scheduler);
  }

  private void hear(Event<?> event) {
    if (event.getType() == RMAppAttemptEventType.CONTAINER_ALLOCATED) grants.incrementAndGet();
    else if (event instanceof SchedulerEvent own) ownEvents.add(own);
    else if (event.getType() == RMAppEventType.APP_REJECTED)
      throw new IllegalStateException(((RMAppEvent) event).getDiagnosticMsg());
  }

  boolean countsVcores() {
    return scheduler instanceof FairScheduler
        || scheduler.getResourceCalculator().getClass().getSimpleName().startsWith("Dominant");
  }

  /** Whether its own threads make the grants, rather than heartbeats. */
  boolean isAsynchronous() {
    return scheduler instanceof CapacityScheduler capacity
        && capacity.getConfiguration().getBoolean("yarn.scheduler.capacity.schedule-asynchronously.enable", true);
  }

  /** Fair learns of demand on a timer. This spares a new scenario the wait. */
  void noticeDemand() {
    if (scheduler instanceof FairScheduler fair) fair.update();
  }

  Node addNode(Scenario.Node spec) {
    Node node = new Node(spec);
    context.getRMNodes().put(node.getNodeID(), node);
    scheduler.handle(new NodeAddedSchedulerEvent(node));
    return node;
  }

  /** Its ApplicationMaster is unmanaged, so it needs no container. */
  ApplicationAttemptId addApplication(Scenario.Application spec, int number) {
    ApplicationId id = ApplicationId.newInstance(1, number);
    ApplicationAttemptId attemptId = ApplicationAttemptId.newInstance(id, 1);
    ApplicationSubmissionContext submission = ApplicationSubmissionContext.newInstance(id, "",
        spec.queue, Priority.newInstance(0), ContainerLaunchContext.newInstance(null, null, null, null, null, null),
        true, false, 1, Resource.newInstance(0, 0));
    context.getRMApps().put(id, new RMAppImpl(id, context, configuration, "", spec.user, spec.queue,
        submission, scheduler, null, 0, "", Set.of(), List.of()) {
      private final RMAppAttempt attempt = new RMAppAttemptImpl(
          attemptId, context, BareScheduler.this.scheduler, null, submission, configuration, List.of(), this);

      @Override
      public RMAppAttempt getCurrentAppAttempt() {
        return attempt;
      }

      @Override
      public RMAppAttempt getRMAppAttempt(ApplicationAttemptId any) {
        return attempt;
      }
    });
    var placement = scheduler instanceof FairScheduler ? new ApplicationPlacementContext(spec.queue) : null;
    scheduler.handle(new AppAddedSchedulerEvent(spec.user, submission, false, Priority.newInstance(0), placement));
    scheduler.handle(new AppAttemptAddedSchedulerEvent(attemptId, false));
    return attemptId;
  }

  static List<ResourceRequest> requests(Scenario.Application spec, Map<String, Integer> rows) {
    List<ResourceRequest> requests = new ArrayList<>();
    rows.forEach((place, count) -> requests.add(ResourceRequest.newBuilder()
        .priority(Priority.newInstance(1)).allocationRequestId(0).resourceName(place)
        .capability(Resource.newInstance(spec.memoryMb, spec.vcores)).numContainers(count)
        .nodeLabelExpression("").build()));
    return requests;
  }

  List<Container> allocate(ApplicationAttemptId attempt, List<ResourceRequest> requests) {
    return scheduler.allocate(attempt, requests, null, List.of(), null, null, new ContainerUpdates()).getContainers();
  }

  List<Container> fetchGrants(ApplicationAttemptId attempt) {
    return scheduler.getApplicationAttempt(attempt).pullNewlyAllocatedContainers();
  }
}
